extends Node
## Each episode is one decision: aim at a mark near 500 and say on which side it is, for at most 1.

const Aimer = preload("aimer.gd")


func _ready():
	for index in 8:
		spawn(OS.get_environment("VARIANT"), index)


func spawn(variant, index):
	var aimer = Aimer.new()
	aimer.is_mortal = variant == "mortal"
	if variant == "sampling":
		aimer.settings = KnackSettings.new()
		aimer.settings.sample_actions = true
	if variant == "two" and index % 2 == 1:
		aimer.behavior = "mirror/ed"
		aimer.mirror = -1.0
	add_child(aimer)
