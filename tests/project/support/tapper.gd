extends "probe.gd"
## An agent that a person plays through its script.


func _manual_action():
	return {"jump": Input.is_action_just_pressed("ui_accept")}
