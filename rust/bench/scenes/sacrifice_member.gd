extends RLAgent
## One of the two in the room. Only the one that leaves by the gate is paid.

const Room := preload("sacrifice.gd")
const SPEED := 0.6
const COST_OF_DYING := 0.2
const STEPS := 60

var spot := Vector2.ZERO

var _steps := 0

@onready var room: Room = owner
@onready var other: RLAgent = get_parent().get_child(1 - get_index())


func _action_space() -> Dictionary:
	return {"move": continuous(2)}


func _observe() -> Array:
	var to_other: Vector2 = Vector2.ZERO if room.is_open else other.spot - spot
	return [room.furnace - spot, room.gate - spot, to_other, room.is_open, _steps]


func _act(action: Dictionary) -> void:
	var move := Vector2(action.move[0], action.move[1]).limit_length()
	spot = (spot + SPEED * move).clampf(0.0, Room.SIZE)
	_steps += 1
	if spot.distance_to(room.furnace) < Room.REACH:
		room.is_open = true
		add_reward(-COST_OF_DYING)
		end_episode(false)
	elif room.is_open and spot.distance_to(room.gate) < Room.REACH:
		add_reward(1.0)
		end_episode(true)
	elif _steps == STEPS:
		end_episode(false)


func _reset() -> void:
	_steps = 0
	if get_index() == 0:
		room.start()
