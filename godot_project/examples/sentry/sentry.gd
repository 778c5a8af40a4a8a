extends Node2D
## The sentry's body. It sees as far as its lantern shines, and not into bushes.

const Intruder := preload("intruder.gd")
const SPEED := 80.0
const SIGHT := 80.0
const REACH := 24.0

var move_input := Vector2.ZERO

@onready var _figure: Node2D = $Figure


func _physics_process(delta: float) -> void:
	position = owner.confine(position + move_input.limit_length() * SPEED * delta)
	if move_input:
		_figure.rotation = lerp_angle(_figure.rotation, move_input.angle(), 12.0 * delta)


func place(spot: Vector2) -> void:
	position = spot
	move_input = Vector2.ZERO


func sees(intruder: Intruder) -> bool:
	return position.distance_to(intruder.position) < SIGHT and not intruder.is_hidden()


func reaches(intruder: Intruder) -> bool:
	return position.distance_to(intruder.position) < REACH and intruder.is_hidden()
