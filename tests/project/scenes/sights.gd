extends Node
## Each episode is one decision: say on which side the mark is. The variant says how it is seen.

var variant = OS.get_environment("VARIANT").split(":")


class Spotter:
	extends RLAgent

	var variant
	var side = 1
	var mark

	func _action_space():
		return {"side": discrete(2)}

	func _observe():
		match variant[0]:
			"list":
				return {"things": KnackPart.list(things(int(variant[1])), Vector2(), 30)}
			"grid":
				var cells = PackedFloat32Array()
				cells.resize(36)
				cells[6 * (randi() % 6) + randi() % 3 + (3 if side > 0 else 0)] = 1.0
				return {"board": KnackPart.grid(cells, Vector2i(6, 6))}
			"image":
				var image = Image.create_empty(12, 12, false, Image.FORMAT_RGBA8)
				image.fill_rect(Rect2i(4 + 3 * side, randi() % 8, 4, 4), Color.RED)
				return image
			"viewport":
				return mark.get_viewport()
			"stale":
				return mark.get_viewport().get_texture().get_image()
		return {}

	## The mark is the nearest of them.
	func things(count):
		var all = [Vector2(side, randf_range(-1, 1)).normalized() * randf_range(1.0, 2.0)]
		while all.size() < count:
			all.append(Vector2.from_angle(randf() * TAU) * randf_range(5.0, 10.0))
		all.shuffle()
		return all

	func _act(action):
		var is_right = (action.side == 1) == (side > 0)
		add_reward(float(is_right))
		end_episode(is_right)

	func _reset():
		side = 2 * (randi() % 2) - 1
		if mark is Node3D:
			mark.position = Vector3(side * randf_range(1, 2), 0, -4)
		elif mark != null:
			mark.position = Vector2(side * randf_range(30, 60), randf_range(-40, 40))


func _ready():
	if "late" in variant:
		var first = Spotter.new()
		first.behavior = "first"
		first.variant = ["grid"]
		add_child(first)
		await first.episode_ended
	for index in 4:
		var is_3d = "3d" in variant
		var body = Node3D.new() if is_3d else Node2D.new()
		body.position.x = 1000.0 * index
		var spotter = Spotter.new()
		spotter.variant = variant
		spotter.decision_period = 1
		body.add_child(spotter)
		if variant[0].ends_with("sensor"):
			spotter.mark = _solid_mark() if is_3d else _flat_mark()
			add_child(_holder_for(spotter.mark, body))
			spotter.add_child(_sensor())
		elif variant[0] in ["viewport", "stale"]:
			spotter.mark = _flat_mark()
			var viewport = SubViewport.new()
			viewport.size = Vector2i(16, 16)
			viewport.add_child(spotter.mark)
			add_child(viewport)
			viewport.canvas_transform = Transform2D(0.0, Vector2(0.1, 0.1), 0.0, Vector2(8, 8))
		add_child(body)


func _holder_for(mark, body):
	var holder = Node3D.new() if body is Node3D else Node2D.new()
	holder.position = body.position
	holder.add_child(mark)
	return holder


func _flat_mark():
	var mark = StaticBody2D.new()
	var shape = CollisionShape2D.new()
	shape.shape = CircleShape2D.new()
	var look = ColorRect.new()
	look.position = Vector2(-16, -16)
	look.size = Vector2(32, 32)
	mark.add_child(shape)
	mark.add_child(look)
	mark.add_to_group("marks")
	return mark


func _solid_mark():
	var mark = MeshInstance3D.new()
	mark.mesh = BoxMesh.new()
	mark.material_override = StandardMaterial3D.new()
	mark.material_override.shading_mode = BaseMaterial3D.SHADING_MODE_UNSHADED
	return mark


func _sensor():
	var sensor
	match variant[0]:
		"grid_sensor":
			sensor = KnackGridSensor.new()
		"nearest_sensor":
			sensor = KnackNearestSensor.new()
			sensor.group = "marks"
			sensor.count = 0
			sensor.max_distance = 200.0
		_:
			sensor = KnackCameraSensor.new()
			sensor.pixels = Vector2i(16, 12) if "wide" in variant else Vector2i(12, 16)
			sensor.range = 0.0 if "3d" in variant else 160.0
	sensor.name = "Eye"
	return sensor
