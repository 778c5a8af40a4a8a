extends Node
## Each copy has a wall at its own distance, and says what its rays see, in 2D and in 3D.

static var copies = 0

var rays = []


func _ready():
	copies += 1
	if OS.get_environment("VARIANT") == "too_many":
		%Tiler.arenas = 100_000
	var agent = preload("res://support/probe.gd").new()
	agent.max_episode_steps = 3
	agent.on_act = func(_agent):
		if agent.actions.size() == 1:
			print("sees ", rays.map(func(ray): return roundi(10.0 * ray.read()[0])))
	add_child(agent)
	for space in [
		[StaticBody2D, Node2D, CircleShape2D, Vector2.RIGHT],
		[StaticBody3D, Node3D, SphereShape3D, Vector3.FORWARD]
	]:
		var wall = space[0].new()
		var shape = space[2].new()
		shape.radius = 1.0
		wall.shape_owner_add_shape(wall.create_shape_owner(wall), shape)
		wall.position = space[3] * (copies + 1)
		add_child(wall)
		var eye = space[1].new()
		rays.append(KnackRaySensor.new())
		rays[-1].length = 10.0
		eye.add_child(rays[-1])
		add_child(eye)
