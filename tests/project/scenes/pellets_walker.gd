extends Area2D

@export var speed = 1.0

var _ticks = 0


func _physics_process(_delta):
	var direction = Input.get_axis("ui_left", "ui_right")
	position.x += speed * direction
	if $Agent.ticks_since_decision() == 2 and direction != $Agent.direction:
		print("another copy's input")
	_ticks += 1
	if _ticks == 200:
		print("lives on")
	if position.x == 10 and "faulty" in OS.get_environment("VARIANT"):
		get_node_or_null("Missing").show()
