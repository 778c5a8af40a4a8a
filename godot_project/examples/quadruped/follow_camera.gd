extends Camera3D
## Keeps its place beside a node that moves over the ground.

const Audience := preload("res://shared/audience.gd")

@export var followed: Node3D

@onready var _offset := position


func _ready() -> void:
	set_process(Audience.is_present())


func _process(delta: float) -> void:
	var place := followed.global_position * Vector3(1, 0, 1) + _offset
	position = position.lerp(place, 1.0 - exp(-4.0 * delta))
