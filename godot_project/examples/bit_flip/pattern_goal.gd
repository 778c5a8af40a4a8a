extends HerGoalEnv
## The goal is a pattern rather than a place, so it comes from the two hooks.

const Lamps := preload("lamps.gd")

@onready var lamps: Lamps = %Lamps


func _achieved_goal() -> PackedFloat32Array:
	return lamps.bits


func _desired_goal() -> PackedFloat32Array:
	return lamps.wanted_bits
