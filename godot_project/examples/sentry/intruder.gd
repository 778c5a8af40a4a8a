extends Node2D
## Runs to a bush, faster than the sentry can follow, and hides in it.

const SPEED := 170.0

var velocity := Vector2.ZERO
var hideout := Vector2.ZERO


func _physics_process(delta: float) -> void:
	var next := position.move_toward(hideout, SPEED * delta)
	velocity = (next - position) / delta
	position = next
	if velocity:
		rotation = velocity.angle()


func flee(from: Vector2, to: Vector2) -> void:
	position = from
	hideout = to


func is_hidden() -> bool:
	return position == hideout
