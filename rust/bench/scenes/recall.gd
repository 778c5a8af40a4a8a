extends RLAgent
## Is shown one of four symbols, then 50 to 100 others, and must then name the first. All come on
## the same inputs.

const SYMBOLS := 4

var _cue := 0
var _step := 0
var _question_step := 0


func _action_space() -> Dictionary:
	return {"answer": discrete(SYMBOLS)}


func _observe() -> PackedFloat32Array:
	var seen := PackedFloat32Array([0, 0, 0, 0, _step == 0, _step == _question_step])
	seen[_cue if _step == 0 else randi() % SYMBOLS] = 1.0
	return seen


func _act(action: Dictionary) -> void:
	_step += 1
	if _step > _question_step:
		add_reward(float(action.answer == _cue))
		end_episode(action.answer == _cue)


func _reset() -> void:
	_cue = randi() % SYMBOLS
	_step = 0
	_question_step = randi_range(50, 100) + 1
