extends RLAgent
## Plays one copy of a Gymnasium task. Its parent passes the requests on.

var action_size := 0
var seen := {}
var has_request := false
## Null asks for a reset.
var action: Variant = null


func _action_space() -> Dictionary:
	return {"action": continuous(action_size)}


func _observe() -> Array:
	return seen.observation


func _act(chosen: Dictionary) -> void:
	action = chosen.action
	has_request = true


func _reset() -> void:
	action = null
	has_request = true


func follow(answer: Dictionary) -> void:
	seen = answer
	has_request = false
	# A HerGoalEnv pays what the Fetch tasks pay.
	if answer.has("reward") and not answer.has("desired_goal"):
		add_reward(answer.reward)
	if answer.get("is_over", false):
		end_episode(false)
