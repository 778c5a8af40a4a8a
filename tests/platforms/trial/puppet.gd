extends RLAgent
## Fits any policy, and observes numbers that are the same on every platform.

var actions = []
var _spaces
var _numbers = RandomNumberGenerator.new()


class Goal:
	extends HerGoalEnv

	var achieved
	var desired

	func _achieved_goal():
		return achieved

	func _desired_goal():
		return desired


func _init(behavior, number):
	_spaces = behavior.spaces
	_numbers.seed = number
	decision_period = behavior.decision_period
	if "goal/desired" in _spaces.observation:
		var goal = Goal.new()
		goal.achieved = _draw_values(_spaces.observation["goal/achieved"])
		goal.desired = _draw_values(_spaces.observation["goal/desired"])
		add_child(goal)


func _draw_values(size):
	return range(size).map(func(_index): return _numbers.randi_range(-1024, 1024) / 1024.0)


func _action_space():
	var space = {}
	for part in _spaces.action:
		var kind = _spaces.action[part].keys()[0]
		var size = int(_spaces.action[part][kind])
		space[part] = discrete(size) if kind == "discrete" else continuous(size)
	return space


func _observe():
	var parts = {}
	for part in _spaces.observation:
		if not part.begins_with("goal/"):
			parts[part] = _draw_part(_spaces.observation[part], _spaces.get("kinds", {}).get(part))
	return parts.get("", parts)


func _draw_part(size, kind):
	if kind == null:
		return _draw_values(size)
	var shape = kind.values()[0]
	if "list" in kind:
		var example = [[], [], [Vector2()], [Vector3()]][shape.axes]
		example += range(shape.width - shape.axes)
		var items = range(_numbers.randi() % int(shape.limit + 1))
		items = items.map(func(_index): return _draw_values(shape.width))
		return KnackPart.list(items, example, int(shape.limit))
	if "grid" in kind:
		return KnackPart.grid(_draw_values(size), Vector2i(shape.width, shape.height))
	var bytes = range(size).map(func(_index): return _numbers.randi() % 256)
	return Image.create_from_data(shape.width, shape.height, false, Image.FORMAT_RGB8, bytes)


func _act(action):
	var values = []
	for part in _spaces.action:
		values.append_array([action[part]] if action[part] is int else action[part])
	actions.append(values)
