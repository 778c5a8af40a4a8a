extends RLAgent
## Each episode is one decision: name the one of three lamps that is lit. The charge has no bearing.

var variant = OS.get_environment("VARIANT")
var lit = 0


func _init():
	decision_period = 1
	if variant == "narrow":
		settings = KnackSettings.new()
		settings.hidden_size = 8


func _action_space() -> Dictionary:
	return {"lamp": discrete(3)}


func _observe() -> PackedFloat32Array:
	var unit = 1e-9 if variant == "faint" else 1.0
	return PackedFloat32Array([unit * lit, 49.0 if variant == "drained" else 50.0])


func _act(action: Dictionary) -> void:
	add_reward(float(action.lamp == lit))
	end_episode(action.lamp == lit)


func _reset() -> void:
	lit = randi() % 3
