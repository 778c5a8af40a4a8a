extends Node
## Has an agent for each copy of a Gymnasium task, which python/bridge.py plays.

const Agent := preload("gymnasium_agent.gd")
const Goal := preload("gymnasium_goal.gd")
const COPIES := 8
## That of the Fetch tasks.
const TOLERANCE := 0.05

@export var task := ""

var _bridge: Dictionary
var _agents: Array[Agent] = []


func _ready() -> void:
	var script := OS.get_environment("KNACK_ROOT").path_join("rust/bench/python/bridge.py")
	var arguments := PackedStringArray([script, task, str(COPIES), str(randi())])
	_bridge = OS.execute_with_pipe(OS.get_environment("KNACK_PYTHON"), arguments)
	var shape := _read()
	for index: int in COPIES:
		var agent := Agent.new()
		agent.decision_period = 1
		agent.max_episode_steps = shape.episode_steps
		agent.action_size = shape.actions
		agent.seen = shape.first
		if agent.seen.has("desired_goal"):
			var goal := Goal.new()
			goal.tolerance = TOLERANCE
			goal.end_on_success = false
			agent.add_child(goal)
		_agents.append(agent)
		add_child(agent)


func _physics_process(_delta: float) -> void:
	var request := {}
	for index: int in COPIES:
		if _agents[index].has_request:
			request[index] = _agents[index].action
	if request.is_empty():
		return
	(_bridge.stdio as FileAccess).store_line(JSON.stringify(request))
	var answer := _read()
	for index: String in answer:
		_agents[int(index)].follow(answer[index])


func _read() -> Dictionary:
	return JSON.parse_string((_bridge.stdio as FileAccess).get_line())
