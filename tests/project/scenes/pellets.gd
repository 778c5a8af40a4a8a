extends Node2D
## A walker that reads Input, and three pellets to its right that are gone once it has had them.


class Music:
	extends Node

	func _ready():
		print("music is ready")

	func _physics_process(_delta):
		print("music plays")
		set_physics_process(false)


func _enter_tree():
	var variant = OS.get_environment("VARIANT").split("+")
	$Music.set_script(Music)
	$LeaveOut.removes = "removing" in variant
	$Tiler.separate_processes = "apart" in variant
	if "tapping" in variant:
		$Tapper.set_script(load("res://scenes/pellets_tapper.gd"))
	if "far" in variant:
		$Pellets/Third.position.x = 9000
	if "edited" not in variant:
		$Walker/Agent/Duck.free()
		$Walker/Agent/Nearest.free()
	if "unreset" in variant:
		$Walker/Agent/Restart.free()
	else:
		$Walker/Agent/Reset.free()


func begin():
	print("begins with %d at speed %s" % [$Pellets.get_child_count(), $Walker.speed])
