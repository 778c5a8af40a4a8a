extends Node

var taps = 0


func _physics_process(_delta):
	taps += int(Input.is_action_just_pressed("ui_right"))
