extends RLAgent
## Walks one round of the courtyard's waypoints. Nothing here rewards how he walks or where he
## looks: that is left to be taught as style.

const Guard := preload("guard.gd")
const Patrol := preload("patrol.gd")
const REWARD_PER_METRE := 0.1
const REWARD_PER_WAYPOINT := 1.0
const COST_PER_SECOND := 0.05
## Brings distances across the courtyard to about 1.
const DISTANCE_SCALE := 10.0

var _last_distance := 0.0

@onready var guard: Guard = get_parent()
@onready var patrol: Patrol = %Patrol


func _action_space() -> Dictionary:
	return {"move": continuous(2), "look": continuous(1)}


func _observe() -> Dictionary:
	return {
		"waypoint": guard.offset_to(patrol.waypoint()) / DISTANCE_SCALE,
		"waypoint_after": guard.offset_to(patrol.waypoint(1)) / DISTANCE_SCALE,
		"velocity": guard.local_velocity() / Guard.MAX_SPEED,
		"turn_rate": guard.turn_rate / Guard.MAX_TURN_RATE,
		"head_yaw": guard.head_yaw / Guard.MAX_HEAD_YAW,
		"walls": guard.sense_walls(),
	}


func _act(action: Dictionary) -> void:
	guard.walk_input = action.move[0]
	guard.turn_input = action.move[1]
	guard.look_input = action.look[0]


func _reset() -> void:
	guard.place(patrol.start_round(), randf() * TAU)
	_last_distance = _distance_to_waypoint()


func _manual_action() -> Dictionary:
	var walk := Input.get_axis("ui_down", "ui_up")
	var turn := Input.get_axis("ui_right", "ui_left")
	var look := Input.get_axis("ui_page_down", "ui_page_up")
	return {"move": PackedFloat32Array([walk, turn]), "look": PackedFloat32Array([look])}


func _physics_process(delta: float) -> void:
	# Paying for the change in distance leaves nothing to gain from pacing to and fro.
	var distance := _distance_to_waypoint()
	add_reward((_last_distance - distance) * REWARD_PER_METRE - delta * COST_PER_SECOND)
	_last_distance = distance

	if distance < Patrol.WAYPOINT_RADIUS:
		add_reward(REWARD_PER_WAYPOINT)
		patrol.advance()
		_last_distance = _distance_to_waypoint()
		if patrol.is_round_complete():
			end_episode(true)


func _distance_to_waypoint() -> float:
	return guard.position.distance_to(patrol.waypoint())
