extends "cartpole_agent.gd"
## CartPole with a hand-written penalty on changing direction: what a learned taste is held against.

const COST_OF_A_CHANGE := 1.0

var _last_push := -1


func _act(action: Dictionary) -> void:
	if _last_push >= 0 and action.push != _last_push:
		add_reward(-COST_OF_A_CHANGE, "smoothness")
	_last_push = action.push
	super(action)


func _reset() -> void:
	_last_push = -1
	super()
