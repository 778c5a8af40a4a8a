extends "res://shared/tabletop/tabletop_agent.gd"
## Strikes a puck so that it slides to a goal beyond the hand's reach, and stops there.

## From the middle of the puck to that of the hand, when lined up to strike.
const LINED_UP := 0.62
## The ice's friction times gravity.
const BRAKING := 0.06 * 98.0


## A scripted controller: line up behind the puck, then strike once at the speed that is needed.
func _manual_action() -> Dictionary:
	var error := goal_marker.position - object.position
	var is_under_way := object.linear_velocity.length() > 0.5
	if is_under_way or object.position.x > hand.workspace.end.x:
		return {"move": move_towards(hand.middle())}
	var spot := object.position - error.normalized() * LINED_UP
	spot.y = hand.workspace.position.y
	if hand.middle().distance_to(spot) > 0.01:
		return {"move": move_around_object(spot)}
	var puck_speed := sqrt(2.0 * BRAKING * error.length())
	# The hand shares its momentum with the puck.
	var hand_speed: float = puck_speed * (1.0 + object.mass / hand.get_child(0).mass)
	return {"move": move_towards(spot + error.normalized() * hand_speed * decision_seconds)}


func _head_start(start: Vector3) -> Vector3:
	return _beside(start, randf_range(-PI / 4.0, PI / 4.0))
