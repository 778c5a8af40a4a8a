extends RLAgent
## Collects every berry in the meadow before time runs out, sprinting while stamina lasts.

const Forager := preload("forager.gd")
const Meadow := preload("meadow.gd")
const REWARD_PER_PIXEL := 0.01
const REWARD_PER_BERRY := 1.0
const COST_PER_SECOND := 0.15
## Brings distances across the meadow to about 1.
const DISTANCE_SCALE := 128.0

var _last_distance := 0.0

@onready var forager: Forager = get_parent()
@onready var meadow: Meadow = owner


func _action_space() -> Dictionary:
	return {"move": continuous(2), "sprint": discrete(2)}


func _action_mask() -> Dictionary:
	return {"sprint": [true, forager.has_stamina()]}


func _observe() -> Dictionary:
	var to_berry := meadow.offset_to_nearest_berry(forager.position)
	return {
		"berry_direction": to_berry.normalized(),
		"berry_distance": to_berry.length() / DISTANCE_SCALE,
		"berries_left": float(meadow.berries_left()) / Meadow.BERRY_COUNT,
		"velocity": forager.get_real_velocity() / Forager.SPRINT_SPEED,
		"stamina": forager.stamina,
		"obstacles": forager.sense_obstacles(),
	}


func _act(action: Dictionary) -> void:
	forager.move_input = Vector2(action.move[0], action.move[1])
	forager.sprint_input = action.sprint == 1


func _reset() -> void:
	forager.place(meadow.regrow())
	_last_distance = _distance_to_berry()


func _manual_action() -> Dictionary:
	var move := Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")
	var sprint := Input.is_action_pressed("ui_accept") and forager.has_stamina()
	return {"move": PackedFloat32Array([move.x, move.y]), "sprint": int(sprint)}


func _physics_process(delta: float) -> void:
	# Paying for the change in distance leaves nothing to gain from pacing to and fro.
	var distance := _distance_to_berry()
	add_reward((_last_distance - distance) * REWARD_PER_PIXEL - delta * COST_PER_SECOND)
	_last_distance = distance

	if distance < Forager.REACH and meadow.berries_left() > 0:
		add_reward(REWARD_PER_BERRY)
		meadow.remove_nearest_berry(forager.position)
		_last_distance = _distance_to_berry()
		if meadow.berries_left() == 0:
			end_episode(true)


func _distance_to_berry() -> float:
	return meadow.offset_to_nearest_berry(forager.position).length()
