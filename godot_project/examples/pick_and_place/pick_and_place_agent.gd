extends "res://shared/tabletop/tabletop_agent.gd"
## Grips a block and brings it to the goal, which half of the time is in the air.

const Gripper := preload("gripper.gd")
const HIGHEST_GOAL := 3.0
const BLOCK_SIZE := 0.5

@onready var gripper: Gripper = hand


func _action_space() -> Dictionary:
	return {"move": continuous(3), "fingers": continuous(1)}


func _observe() -> Dictionary:
	var observation := super()
	observation.fingers = Vector2(gripper.gap(), gripper.gap_velocity())
	return observation


func _act(action: Dictionary) -> void:
	super(action)
	gripper.drive_fingers(action.fingers[0])


## A scripted controller: hover, come down, close, carry.
func _manual_action() -> Dictionary:
	var offset := object.position - hand.middle()
	var is_between_fingers := offset.length() < 0.15
	var spot := object.position
	if is_between_fingers and gripper.gap() < 1.1 * BLOCK_SIZE:
		spot = goal_marker.position - offset
	elif offset.slide(Vector3.UP).length() > 0.15:
		spot.y += 1.5 * BLOCK_SIZE
	var fingers := -1.0 if is_between_fingers else 1.0
	return {"move": move_towards(spot), "fingers": PackedFloat32Array([fingers])}


func _head_start(start: Vector3) -> Vector3:
	return start


func _draw_goal() -> Vector3:
	var height := randf() * HIGHEST_GOAL if randf() < 0.5 else 0.0
	return super() + Vector3.UP * height
