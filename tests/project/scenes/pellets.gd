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
	if "purse" in variant:
		$Walker/Agent/Restart.autoloads = ["Purse"]
		$Walker/Agent/Eat.source_scene = null
		$Walker/Agent/Eat.source_autoload = "Purse"
		$Walker/Agent/Eat.signal_name = "paid"
		$Walker/Agent/Eat.condition = "Purse.coins <= 2"
	if "far" in variant:
		$Pellets/Third.position.x = 9000
	if "edited" not in variant:
		$Walker/Agent/Duck.free()
		$Walker/Agent/Nearest.free()
	if "unreset" in variant:
		$Walker/Agent/Restart.free()
	else:
		$Walker/Agent/Reset.free()


func _ready():
	var variant = OS.get_environment("VARIANT").split("+")
	get_tree().paused = "title" in variant
	if "purse" in variant or "leaky_purse" in variant:
		$Pellets.child_exiting_tree.connect(_pay.unbind(1))
		print("purse has %d %s" % [$/root/Purse.coins, $/root/Purse.items])
		$/root/Purse.items.append("map")
	for ending in ["pause", "reload", "menu", "free"]:
		if ending in variant:
			$Pellets/Second.area_entered.connect(_end.bind(ending).unbind(1), CONNECT_DEFERRED)


func _pay():
	if is_inside_tree() and not is_queued_for_deletion():
		$/root/Purse.coins += 1
		$/root/Purse.paid.emit()


func _end(ending):
	match ending:
		"pause":
			get_tree().paused = true
		"reload":
			get_tree().reload_current_scene()
		"menu":
			get_tree().change_scene_to_file("res://scenes/pellet.tscn")
		"free":
			$Walker.queue_free()


func begin():
	print("begins with %d at speed %s" % [$Pellets.get_child_count(), $Walker.speed])
