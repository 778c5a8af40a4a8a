extends RLAgent
## A paddle of Godot's Pong. Its script follows the ball, as fast as the paddle can move.

enum Move { STAY, UP, DOWN }

const CLOSE_ENOUGH := 4.0


func _manual_action() -> Dictionary:
	var below: float = owner.get_node("Ball").position.y - get_parent().position.y
	if absf(below) < CLOSE_ENOUGH:
		return {"up_or_down": Move.STAY}
	return {"up_or_down": Move.DOWN if below > 0.0 else Move.UP}
