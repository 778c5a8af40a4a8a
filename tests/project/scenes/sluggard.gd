extends Node


func _physics_process(_delta):
	assert(get_child_count() == 0)
	OS.delay_usec(200)
