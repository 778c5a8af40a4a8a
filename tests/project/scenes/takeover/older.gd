extends Node2D
## A controller as the oldest copies have it. An episode is three decisions, each to aim at a mark
## and say on which side it is, for at most 1. It reports any call that is out of turn.

var done = false
var reward = 1000.0
var needs_reset = false
var heuristic = "human"
var mirror = 1.0
var mark = 0.0
var decisions = 0
var was_right = false
var history = []
var calls = []
var order = ["reward", "zero", "done", "obs"]
var decided_at = -1
var live_buffer = [0.0, false, 3]


func _ready():
	add_to_group("AGENT")
	add_child(Sprite2D.new())


func _physics_process(_delta):
	get_parent().ticked_at = Engine.get_physics_frames()
	if needs_reset:
		needs_reset = false
		decisions = 0
		decided_at = -1
		done = true
		reward = 1000.0
		move_mark()


func move_mark():
	mark = 0.0 if OS.get_environment("VARIANT").contains("still") else randf_range(-0.8, 0.8)
	position.x = 100.0 * mark


func set_heuristic(name_of_player):
	heuristic = name_of_player


func get_obs_space():
	return {"obs": {"size": [3], "space": "box"}}


func get_action_space():
	return {
		"side": {"size": 2, "action_type": "discrete"},
		"aim": {"size": 1, "action_type": "continuous"},
	}


func get_obs():
	calls.append("obs")
	live_buffer[0] = 50.0 * mark * mirror
	live_buffer[1] = decisions == 0
	return {"obs": live_buffer}


func get_reward():
	calls.append("reward")
	return reward


func zero_reward():
	calls.append("zero")
	reward = 0


func get_done():
	calls.append("done")
	return done


func set_done_false():
	done = false


func set_action(action):
	var now = Engine.get_physics_frames()
	assert(heuristic == "model" and not done)
	assert(calls == order or (decided_at < 0 and calls.slice(-order.size()) == order), str(calls))
	assert(decided_at < 0 or now - decided_at == 3)
	assert(get_parent().ticked_at == now, "Sync is last in the tree")
	assert(is_equal_approx(get_physics_process_delta_time(), 1.0 / 30.0))
	assert(action.keys() == ["side", "aim"] and action.aim is Array and action.side is float)
	calls.clear()
	decided_at = now
	was_right = action.side == float(mark > 0.0)
	if OS.get_environment("VARIANT").begins_with("shipped"):
		history.append(action.merged({"was_right": was_right, "is_first": decisions == 0}))
	reward += float(was_right) - absf(action.aim[0] - mark)
	decisions = (decisions + 1) % 3
	done = decisions == 0
	move_mark()
