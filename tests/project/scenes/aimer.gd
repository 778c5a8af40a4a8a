extends RLAgent

var mirror = 1.0
var is_mortal = false
var mark = 0.0


func _action_space() -> Dictionary:
	return {"aim": continuous(1), "side": discrete(3)}


func _observe() -> PackedFloat32Array:
	return PackedFloat32Array([500.0 + mark * mirror])


func _action_mask() -> Dictionary:
	return {"side": [true, true, false]}


func _manual_action() -> Dictionary:
	return {"aim": mark, "side": mark > 0.0}


func _act(action: Dictionary) -> void:
	assert(action.side != 2)
	add_reward(float(action.side == int(mark > 0.0)) - absf(action.aim[0] - mark))
	end_episode()
	if is_mortal:
		get_parent().spawn("mortal", 0)
		queue_free()


func _reset() -> void:
	mark = randf_range(-0.8, 0.8)
