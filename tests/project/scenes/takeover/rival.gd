extends Node2D
## A controller of a two-player game. It tells who has won only by its reward.

const THROWS = 3

var done = false
var reward = 0.0
var needs_reset = false
var mark = 0.0
var miss = 0.0
var throws = 0
var rival


func _ready():
	add_to_group("AGENT")


func _physics_process(_delta):
	if needs_reset:
		needs_reset = false
		miss = 0.0
		throws = 0


func set_heuristic(_player):
	pass


func get_action_space():
	return {"aim": {"size": 1, "action_type": "continuous"}}


func get_obs():
	return {"obs": [mark]}


func get_reward():
	return reward


func zero_reward():
	reward = 0.0


func set_action(action):
	miss += absf(action.aim[0] - mark)
	mark = randf_range(-0.8, 0.8)
	throws += 1
	if throws == THROWS and rival.throws == THROWS:
		reward = signf(rival.miss - miss)
		rival.reward = -reward
		for each in [self, rival]:
			each.done = true
			each.miss = 0.0
			each.throws = 0
