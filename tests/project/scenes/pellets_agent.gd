extends RLAgent

var direction = 0.0

var _decided = 0


func _act(action):
	direction = [0.0, -1.0, 1.0][action.walk]
	_decided = Engine.get_physics_frames()


func _manual_action():
	return {"walk": 2}


func ticks_since_decision():
	return Engine.get_physics_frames() - _decided
