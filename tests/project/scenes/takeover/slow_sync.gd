extends "sync.gd"


func _initialize():
	super()
	Engine.physics_ticks_per_second = int(30 * speed_up)
