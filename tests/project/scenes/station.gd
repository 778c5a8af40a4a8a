extends RLAgent
## Is to stand at a mark on a line. Each second costs the distance to it, and a toll.

var _place := 0.0
var _speed := 0.0

@onready var _mark: KnackParameter = $Mark
@onready var _toll: KnackParameter = $Toll


func _physics_process(delta: float) -> void:
	_place += _speed * delta
	add_reward(-delta * (absf(_place - _mark.value) + _toll.value))


func _action_space() -> Dictionary:
	return {"walk": continuous(1)}


func _observe() -> Array:
	return [_place]


func _act(action: Dictionary) -> void:
	_speed = 4.0 * action.walk[0]


func _reset() -> void:
	_place = randf_range(-3.0, 3.0)
	_speed = 0.0
