extends "res://shared/tabletop/tabletop_agent.gd"
## Pushes a block to the goal, where it must be when the time is up.

## From the block's middle to the hand's, when they touch face to face and when well clear.
const TOUCHING := 0.4
const CLEAR := 0.65
const NEAR_ENOUGH := 0.2
const PUSH_PER_DECISION := 0.2

var _axis := Vector3.AXIS_X


## A scripted controller, which pushes along one axis and then along the other.
func _manual_action() -> Dictionary:
	var error := (goal_marker.position - object.position).slide(Vector3.UP)
	if error.length() < 1.5 * NEAR_ENOUGH:
		return {"move": move_towards(hand.middle())}
	if absf(error[_axis]) < NEAR_ENOUGH:
		_axis = error.abs().max_axis_index() as Vector3.Axis
	var forward := Vector3.ZERO
	forward[_axis] = signf(error[_axis])

	var offset := object.position - hand.middle()
	if offset.dot(forward) < 0.0 or offset.slide(forward).length() > 0.15:
		return {"move": move_around_object(object.position - forward * CLEAR)}
	var advance := minf(error.dot(forward) / 2.0, PUSH_PER_DECISION)
	return {"move": move_towards(object.position + forward * (advance - TOUCHING))}
