extends HerGoalEnv
## The goal of a Fetch task.

const Agent := preload("gymnasium_agent.gd")

@onready var _agent: Agent = get_parent()


func _achieved_goal() -> Array:
	return _agent.seen.achieved_goal


func _desired_goal() -> Array:
	return _agent.seen.desired_goal
