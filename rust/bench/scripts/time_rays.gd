extends SceneTree
## Times KnackRaySensor against the same rays cast from GDScript, in a ring of boxes. Its argument
## is the seed that places them.

const RAYS := 32
const READS := 400
const ROUNDS := 15
const BOXES := 24
const LENGTH_3D := 10.0
const PIXELS := 30.0


func _initialize() -> void:
	seed(OS.get_cmdline_user_args()[0].to_int())
	var bodies: Array[Node] = [CharacterBody2D.new(), CharacterBody3D.new()]
	var sensors: Array[KnackRaySensor] = []
	for body in bodies:
		sensors.append(KnackRaySensor.new())
		sensors[-1].rays = RAYS
		body.add_child(sensors[-1])
		root.add_child(body)
	for _box in BOXES:
		_add_boxes(Vector2.from_angle(randf() * TAU) * randf_range(3.0, 9.0))
	await physics_frame
	await physics_frame

	var result := {}
	for index in 2:
		var space: String = ["2d", "3d"][index]
		var scripted: Callable = [_script_2d, _script_3d][index].call(bodies[index])
		var ours := sensors[index].read()
		var theirs: PackedFloat32Array = scripted.call()
		var gaps := range(RAYS).map(func(at: int) -> float: return absf(ours[at] - theirs[at]))
		result["largest_gap_" + space] = gaps.max()
		result["hit_share_" + space] = 1.0 - float(ours.count(1.0)) / RAYS
		var times := _time([sensors[index].read, scripted])
		result["sensor_us_" + space] = times[0]
		result["script_us_" + space] = times[1]
	print(JSON.stringify(result))
	quit()


## The median microseconds of a call, with the rivals taking turns.
func _time(rivals: Array[Callable]) -> Array[float]:
	var times := [[], []]
	for _round in ROUNDS:
		for index in 2:
			var started := Time.get_ticks_usec()
			for _read in READS:
				rivals[index].call()
			times[index].append(float(Time.get_ticks_usec() - started) / READS)
	times.map(func(each: Array) -> void: each.sort())
	return [times[0][ROUNDS >> 1], times[1][ROUNDS >> 1]]


func _add_boxes(place: Vector2) -> void:
	var flat := StaticBody2D.new()
	var square := RectangleShape2D.new()
	square.size = Vector2.ONE * 1.5 * PIXELS
	flat.position = place * PIXELS
	flat.shape_owner_add_shape(flat.create_shape_owner(flat), square)
	var solid := StaticBody3D.new()
	var cube := BoxShape3D.new()
	cube.size = Vector3.ONE * 1.5
	solid.position = Vector3(place.x, 0.0, place.y)
	solid.shape_owner_add_shape(solid.create_shape_owner(solid), cube)
	root.add_child(flat)
	root.add_child(solid)


## These two are as quick as a script can be with a space query: typed, with one query kept, and the
## directions worked out beforehand.
func _script_2d(body: CharacterBody2D) -> Callable:
	var query := PhysicsRayQueryParameters2D.new()
	query.exclude = [body.get_rid()]
	var reaches := PackedVector2Array()
	for index in RAYS:
		reaches.append(Vector2.from_angle(TAU * index / RAYS) * LENGTH_3D * PIXELS)
	return func() -> PackedFloat32Array:
		var space := body.get_world_2d().direct_space_state
		var frame := body.global_transform
		var shares := PackedFloat32Array()
		query.from = frame.origin
		for reach in reaches:
			query.to = frame * reach
			var hit := space.intersect_ray(query)
			shares.append(frame.origin.distance_to(hit.position) / reach.length() if hit else 1.0)
		return shares


func _script_3d(body: CharacterBody3D) -> Callable:
	var query := PhysicsRayQueryParameters3D.new()
	query.exclude = [body.get_rid()]
	var reaches := PackedVector3Array()
	for index in RAYS:
		reaches.append(Vector3.FORWARD.rotated(Vector3.DOWN, TAU * index / RAYS) * LENGTH_3D)
	return func() -> PackedFloat32Array:
		var space := body.get_world_3d().direct_space_state
		var frame := body.global_transform
		var shares := PackedFloat32Array()
		query.from = frame.origin
		for reach in reaches:
			query.to = frame * reach
			var hit := space.intersect_ray(query)
			shares.append(frame.origin.distance_to(hit.position) / reach.length() if hit else 1.0)
		return shares
