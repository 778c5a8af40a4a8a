extends RLAgent
## Has nothing to go by.


func _action_space() -> Dictionary:
	return {"hand": discrete(3)}


func _observe() -> Array:
	return [1.0]


func _act(action: Dictionary) -> void:
	owner.throw(get_parent(), action.hand)
