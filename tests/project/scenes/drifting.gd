extends Node2D
## A node that is no body moves at 60 pixels a second, and the agent says how fast it sees it move.

var ball = Node2D.new()


func _ready():
	var agent = preload("res://support/probe.gd").new()
	var sensor = KnackTargetSensor.new()
	var overlay = KnackOverlay.new()
	sensor.name = "Ball"
	sensor.target = ball
	agent.on_act = func(_agent):
		if agent.actions.size() == 10:
			print("speed ", roundi(overlay.get_report().observation.ball[2]))
	agent.add_child(sensor)
	for node in [ball, agent, overlay]:
		add_child(node)


func _physics_process(delta):
	ball.position.x += 60.0 * delta
