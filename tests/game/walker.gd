extends RLAgent

signal acted(action)

var place = Vector2.ZERO


func _action_space():
	return {"move": continuous(2), "gait": discrete(3)}


func _observe():
	return [place]


func _act(action):
	place += Vector2(action.move[0], action.move[1]) * (action.gait + 1)
	add_reward(-place.length())
	acted.emit(action)


func _reset():
	place = Vector2(randf_range(-9, 9), randf_range(-9, 9))
