extends RLAgent
## Finds the intruder before he slips away. It sees him only for the first half second, so its
## settings turn `memory` on.

const Intruder := preload("intruder.gd")
const Sentry := preload("sentry.gd")
const Yard := preload("yard.gd")
const SECONDS_TO_ESCAPE := 6.0
const REWARD_PER_PIXEL := 0.002

var _seconds := 0.0
var _least_distance := 0.0

@onready var yard: Yard = owner
@onready var sentry: Sentry = get_parent()
@onready var intruder: Intruder = owner.get_node("Intruder")


func _action_space() -> Dictionary:
	return {"move": continuous(2)}


func _observe() -> Dictionary:
	var seen := float(sentry.sees(intruder))
	return {
		"position": sentry.position,
		"sees_intruder": seen,
		"to_intruder": seen * (intruder.position - sentry.position),
		"intruder_velocity": seen * intruder.velocity,
	}


func _act(action: Dictionary) -> void:
	sentry.move_input = Vector2(action.move[0], action.move[1])


func _reset() -> void:
	yard.start_round()
	_seconds = 0.0
	_least_distance = sentry.position.distance_to(intruder.hideout)


func _manual_action() -> Dictionary:
	var move := Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")
	return {"move": PackedFloat32Array([move.x, move.y])}


func _physics_process(delta: float) -> void:
	# A reward may know what the agent does not. Only coming nearer than ever pays, so a look in the
	# wrong bush costs nothing.
	var distance := minf(sentry.position.distance_to(intruder.hideout), _least_distance)
	add_reward((_least_distance - distance) * REWARD_PER_PIXEL)
	_least_distance = distance
	_seconds += delta
	if sentry.reaches(intruder):
		add_reward(1.0)
		end_episode(true)
	elif _seconds > SECONDS_TO_ESCAPE:
		end_episode(false)
