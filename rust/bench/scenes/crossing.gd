extends RLAgent
## Must cross a field without touching any of the walkers on it.

const SIZE := Vector2(600, 400)
const SPEED := 150.0
const WALKER_SPEED := 60.0
const TOUCH := 26.0
const SAFE_START := 90.0

## How many of the nearest it sees in slots, or 0 for all of them as a list.
@export var slots := 0

var walkers := 5

var _spot := Vector2.ZERO
var _places := PackedVector2Array()
var _velocities := PackedVector2Array()


func _action_space() -> Dictionary:
	return {"move": continuous(2)}


func _observe() -> Dictionary:
	var items := []
	for index in _places.size():
		items.append([_places[index] - _spot, _velocities[index]])
	if slots == 0:
		return {"spot": _spot, "walkers": KnackPart.list(items, [Vector2(), Vector2()])}
	items.sort_custom(func(a: Array, b: Array) -> bool: return a[0].length() < b[0].length())
	return {"spot": _spot, "walkers": items.slice(0, slots)}


func _act(action: Dictionary) -> void:
	var seconds := decision_period / float(Engine.physics_ticks_per_second)
	var step := Vector2(action.move[0], action.move[1]).limit_length() * SPEED * seconds
	var next := (_spot + step).clamp(Vector2.ZERO, SIZE)
	add_reward((next.x - _spot.x) / SIZE.x)
	_spot = next
	for index in _places.size():
		_places[index] = (_places[index] + _velocities[index] * seconds).posmodv(SIZE)
		if _places[index].distance_to(_spot) < TOUCH:
			add_reward(-1.0)
			end_episode(false)
			return
	if _spot.x == SIZE.x:
		add_reward(1.0)
		end_episode(true)


func _reset() -> void:
	_spot = Vector2(0, randf() * SIZE.y)
	_places.clear()
	_velocities.clear()
	while _places.size() < walkers:
		var place := Vector2(randf(), randf()) * SIZE
		if place.distance_to(_spot) > SAFE_START:
			_places.append(place)
			_velocities.append(Vector2.from_angle(randf() * TAU) * WALKER_SPEED)
