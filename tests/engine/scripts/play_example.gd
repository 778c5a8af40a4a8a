extends SceneTree
## Plays an example without a policy, and prints a line of JSON. Its arguments are the example's
## name, the player (scripted, idle or random) and the number of episodes for each agent.

const STAND_IN := """extends "%s"
func _manual_action() -> Dictionary:
	var action := super()
	for part: String in action:
		var size: int = _action_space()[part].size
		if action[part] is int:
			action[part] = randi() %% size
		else:
			for index in size:
				action[part][index] = randf_range(-1.0, 1.0) * %d
	return action
"""

var _episodes_left: Dictionary[Node, int] = {}
var _outcomes: Array[bool] = []


func _initialize() -> void:
	var arguments := OS.get_cmdline_user_args()
	var scene: Node = load("res://examples/{0}/{0}.tscn".format([arguments[0]])).instantiate()
	seed(1)
	for agent in scene.find_children("*", "RLAgent"):
		if arguments[1] != "scripted":
			_replace_controller(agent, arguments[1] == "random")
		agent.control_mode = RLAgent.CONTROL_MANUAL
		agent.episode_ended.connect(_on_episode_ended.bind(agent))
		_episodes_left[agent] = int(arguments[2])
	root.add_child(scene)


func _replace_controller(agent: Node, is_random: bool) -> void:
	var script := GDScript.new()
	script.source_code = STAND_IN % [agent.get_script().resource_path, int(is_random)]
	script.reload()
	var exported := {}
	for property in agent.get_property_list():
		if (
			property.usage & PROPERTY_USAGE_SCRIPT_VARIABLE
			and property.usage & PROPERTY_USAGE_STORAGE
		):
			exported[property.name] = agent.get(property.name)
	agent.set_script(script)
	for property: String in exported:
		agent.set(property, exported[property])


func _on_episode_ended(info: Dictionary, agent: Node) -> void:
	if agent not in _episodes_left:
		return
	_outcomes.append(info.success)
	_episodes_left[agent] -= 1
	if _episodes_left[agent] == 0:
		_episodes_left.erase(agent)
	if _episodes_left.is_empty():
		var rate := float(_outcomes.count(true)) / _outcomes.size()
		print(JSON.stringify({"episodes": _outcomes.size(), "success_rate": rate}))
		quit()
