extends RLAgent


func _act(_action: Dictionary) -> void:
	if owner.has_crashed():
		end_episode(false)


func _reset() -> void:
	owner.place()
