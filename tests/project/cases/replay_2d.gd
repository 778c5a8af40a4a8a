extends "../support/replay/case.gd"

const Dial = preload("../support/replay/dial.gd")

var arena = add(self, Node2D.new(), "Level", {"position": Vector2(700, -300)})
var body = add(arena, CharacterBody2D.new(), "Body")


func walk(frame):
	body.position = Vector2(frame * 4, 0)


func tile_set():
	var source = TileSetAtlasSource.new()
	source.texture = SQUARES
	source.create_tile(Vector2i(0, 0))
	source.create_tile(Vector2i(1, 0))
	var tiles = TileSet.new()
	tiles.add_source(source)
	tiles.add_physics_layer()
	return tiles


func test_poses_sprites_and_controls_match_the_recording():
	var frames = SpriteFrames.new()
	frames.add_animation("run")
	for animation in ["default", "run", "default", "run", "run"]:
		frames.add_frame(animation, SQUARES)
	var animated = add(body, AnimatedSprite2D.new(), "Animated", {"sprite_frames": frames})
	var sprite = add(body, Sprite2D.new(), "Sprite", {"texture": SQUARES, "hframes": 2})
	var loose = add(body, Sprite2D.new(), "Loose", {"top_level": true})
	var label = add(add(arena, VBoxContainer.new(), "Column"), Label.new(), "Score")
	own_all(arena)
	add(sprite, Polygon2D.new(), "MadeByScript", {"position": Vector2(3, 4), "skew": 0.2})
	var change = func(frame):
		walk(frame)
		body.rotation = frame * 0.2
		body.scale.x = -1.0 if frame > 6 else 1.0
		sprite.frame = frame % 2
		sprite.flip_h = frame > 3
		sprite.visible = frame != 5
		sprite.modulate.a = 1.0 / frame
		animated.animation = "run" if frame > 4 else "default"
		animated.frame = 1
		loose.position.y = frame
		loose.top_level = frame < 8
		label.text = "[b]%d" % frame
	await show_recording(arena, body, change)
	check_every_frame()
	check_equal(replay.is_3d(), false)
	check_equal(shown("Body").get_class(), "Node2D")
	check_equal(shown("Body/Agent").get_script(), null)
	check(shown("Body/Sprite").texture == SQUARES)


func test_tile_maps_change_and_never_collide():
	var layer = add(arena, TileMapLayer.new(), "Ground", {"tile_set": tile_set()})
	layer.set_cell(Vector2i(0, 0), 0, Vector2i(0, 0))
	own_all(arena)
	var lay = func(frame): layer.set_cell(Vector2i(frame % 4, 1), 0, Vector2i(frame % 2, 0))
	await show_recording(arena, body, lay)
	check_every_frame()
	check_equal(shown("Ground").tile_set.get_source(0).get_tiles_count(), 2)
	check_equal(shown("Ground").tile_set.get_physics_layers_count(), 0)
	check_equal(shown("Ground").collision_enabled, false)


func test_a_large_tile_map_changes_a_little_late():
	var layer = add(arena, TileMapLayer.new(), "Ground", {"tile_set": tile_set()})
	for cell in 2500:
		layer.set_cell(Vector2i(cell % 50, floori(cell / 50.0)), 0, Vector2i(0, 0))
	own_all(arena)
	await show_recording(arena, body, func(_frame): layer.erase_cell(Vector2i(3, 3)))
	check_equal(shown("Ground").get_used_cells().size(), 2500)
	replay.seek(1.0)
	check_equal(shown("Ground").get_used_cells().size(), 2499)


func test_nodes_spawn_vanish_and_move_house_on_one_stage():
	add(arena, Sprite2D.new(), "Coin", {"texture": SQUARES})
	var key = add(arena, Sprite2D.new(), "Key", {"position": Vector2(9, 9)})
	var pooled = add(arena, Sprite2D.new(), "Pooled")
	own_all(arena)
	var change = func(frame):
		walk(frame)
		if frame % 3 == 1:
			var shot = add(arena, Area2D.new(), "Shot", {"position": Vector2(frame, 1)})
			add(shot, Sprite2D.new(), "Look", {"texture": GradientTexture1D.new()})
		elif frame % 3 == 0:
			arena.get_node("Shot").free()
		match frame:
			2:
				arena.remove_child(pooled)
			4:
				arena.get_node("Coin").queue_free()
			5:
				key.reparent(body)
			7:
				arena.add_child(pooled)
	var clips = await record(arena, body, change, {}, 3)
	for index in 3:
		check_equal(replay.load_clip(clips[index]), "")
		check_every_frame(index * 10)
	check_equal(stages_of_last_library().size(), 1)


func test_moves_are_smoothed_and_teleports_are_not():
	var change = func(frame): body.position.x = frame * 4 + (500 if frame > 5 else 0)
	await show_recording(arena, body, change)
	var expected = {2.5: 10.0, 4.5: 18.0, 5.9: 20.0, 6.0: 524.0, 6.5: 526.0, 99: 540.0, -1: 0.0}
	for frame in expected:
		replay.seek(frame * FRAME_SECONDS)
		check_equal(snappedf(shown("Body").position.x, 0.01), expected[frame])


func test_copies_of_an_arena_share_a_stage():
	var stages = []
	for copy in 2:
		var level = add(self, Node2D.new(), "Copy%d" % copy, {"position": Vector2(copy * 900, 0)})
		var look = {"texture": SQUARES, "hframes": 2, "frame": copy, "rotation": copy}
		var walker = add(level, Sprite2D.new(), "Walker", look)
		add(level, TileMapLayer.new(), "Ground", {"tile_set": tile_set()})
		own_all(level)
		for berry in copy * 3:
			level.add_child(Polygon2D.new())
		await record(level, walker, func(_frame): pass)
		stages.append(stages_of_last_library())
	check_equal(stages[0].size(), 1)
	check_equal(stages[0], stages[1])


func test_listed_properties_play_without_changing_shared_resources():
	var glow = GradientTexture2D.new()
	var sprite = add(body, Sprite2D.new(), "Sprite", {"texture": glow})
	own_all(arena)
	var change = func(frame):
		sprite.centered = frame < 4
		glow.fill_to.y = frame
	var listed = ["Body/Sprite:centered", "Body/Sprite:texture:fill_to:y"]
	var clips = await record(arena, body, change, {"tracked_properties": listed})
	for _again in 2:
		check_equal(replay.load_clip(clips[0]), "")
		check_equal(
			[shown("Body/Sprite").centered, shown("Body/Sprite").texture.fill_to.y], [true, 0.0]
		)
		replay.seek(6 * FRAME_SECONDS)
		check_equal(
			[shown("Body/Sprite").centered, shown("Body/Sprite").texture.fill_to.y], [false, 6.0]
		)


func test_a_listed_property_must_exist():
	expect('cannot track the property "Body:colour"')
	var settings = {"arena": arena, "library": "user://a", "tracked_properties": ["Body:colour"]}
	add(probe({}, body), TrajectoryRecorder.new(), "Recorder", settings)
	await ticks(5)
	check_equal(KnackLibrary.open("user://a").get_clip_count(), 0)


func test_what_cannot_be_captured_is_named():
	add(body, Dial.new(), "Dial")
	add(body, CPUParticles2D.new(), "Sparks")
	expect("Body/Dial: what _draw() paints")
	expect("Body/Sparks: particles")
	await show_recording(arena, body, walk)
	check_equal(shown("Body/Dial").get_script(), null)
	check_equal(shown("Body/Sparks").get_class(), "Node2D")


func test_a_replay_scene_shows_drawing_and_particles():
	var dial = add(body, Dial.new(), "Dial")
	var sparks = add(body, CPUParticles2D.new(), "Sparks", {"emitting": false})
	add(body, Sprite2D.new(), "Sprite", {"texture": SQUARES})
	var change = func(frame):
		walk(frame)
		dial.fill = frame / 10.0
		sparks.emitting = frame > 2
	var options = {
		"replay_scene": load("res://support/replay/dial.replay.tscn"),
		"tracked_properties": ["Body/Dial:fill", "Body/Sparks:emitting"]
	}
	await show_recording(arena, body, change, options)
	replay.seek(5 * FRAME_SECONDS)
	check_equal([shown("Body/Dial").fill, shown("Body/Sparks").emitting], [0.5, true])
	check_equal(shown("Body/Sprite").global_position, Vector2(720, -300))


func test_the_view_holds_the_arena_at_any_size():
	add(arena, Sprite2D.new(), "Floor", {"texture": SQUARES, "scale": Vector2(10, 20)})
	add(body, Sprite2D.new(), "Sprite", {"texture": SQUARES})
	await show_recording(arena, body, walk)
	check_equal(replay.has_scene_camera(), false)
	for size in [Vector2i(500, 200), Vector2i(120, 700)]:
		viewport.size = size
		await ticks(2)
		var seen = shown("Floor").get_global_transform_with_canvas() * shown("Floor").get_rect()
		check(Rect2(Vector2.ZERO, size).encloses(seen), seen)
		check(maxf(seen.size.x / size.x, seen.size.y / size.y) > 0.9, seen)
	replay.follow_agent = true
	replay.seek(0.2)
	var middle = Vector2(viewport.size) / 2.0
	check(shown("Body").get_global_transform_with_canvas().origin.distance_to(middle) < 0.01)
	replay.set_view(Vector2(0.5, 0), 2.0)
	check(absf(shown("Body").get_global_transform_with_canvas().origin.x) < 0.01)


func test_a_camera_on_the_body_is_followed():
	add(body, Camera2D.new(), "Camera", {"offset": Vector2(0, -10)})
	await show_recording(arena, body, walk)
	check(replay.has_scene_camera())
	replay.seek(0.25)
	var aim = viewport.canvas_transform.affine_inverse() * Vector2(250, 100)
	check(aim.is_equal_approx(Vector2(730, -310)), aim)
