extends Area2D
## Walks to and fro round the place where it was put, from a random point of its way.

const SPEED := 70.0

@export var reach := 120.0

var _walked := randf()

@onready var _middle := position.x


func _ready() -> void:
	_walked *= 4.0 * reach
	_physics_process(0.0)


func _physics_process(delta: float) -> void:
	_walked += SPEED * delta
	position.x = _middle - reach + pingpong(_walked, 2.0 * reach)
	$Sprite.flip_h = fmod(_walked, 4.0 * reach) > 2.0 * reach


func _on_body_entered(body: Node2D) -> void:
	body.get_hurt()
