extends RLAgent
## An agent whose hooks are set by the test, and which notes all that happens to it.

var space = {"move": continuous(1)}
var observation = func(_agent): return [0.0]
var mask = {}
var manual = {"move": [0.0]}
var on_act = func(_agent): pass
var on_reset = func(_agent): pass
var on_tick = func(_agent): pass

## Entries of "TICK HOOK", with ticks counted from the agent's first.
var history = []
var actions = []
var observations = []
var episodes = []
var first_tick = -1


func _init():
	episode_ended.connect(func(info): episodes.append(info))


func tick():
	if first_tick < 0:
		first_tick = Engine.get_physics_frames()
	return Engine.get_physics_frames() - first_tick


func _physics_process(_delta):
	on_tick.call(self)


func _action_space():
	return space


func _observe():
	history.append("%d observe" % tick())
	var kept = observations
	var seen = observation.call(self)
	kept.append(seen)
	return seen


func _act(action):
	history.append("%d act" % tick())
	actions.append(action)
	on_act.call(self)


func _reset():
	history.append("%d reset" % tick())
	on_reset.call(self)


func _action_mask():
	return mask


func _manual_action():
	return manual
