extends Node2D
## The courier's body. It follows one input, and nothing but the garden's edge stops it.

const SPEED := 100.0
const ACCELERATION := 600.0
const GROUNDS := Rect2(8.0, 8.0, 262.0, 144.0)

var move_input := Vector2.ZERO
var velocity := Vector2.ZERO


func _physics_process(delta: float) -> void:
	velocity = velocity.move_toward(move_input.limit_length() * SPEED, ACCELERATION * delta)
	position = (position + velocity * delta).clamp(GROUNDS.position, GROUNDS.end)
	rotation = velocity.angle()


## Stands the courier at [param spot], with no input held.
func place(spot: Vector2) -> void:
	position = spot
	velocity = Vector2.ZERO
	move_input = Vector2.ZERO
