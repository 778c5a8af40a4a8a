extends "../support/replay/case.gd"

var arena = add(self, Node3D.new(), "Level", {"position": Vector3(36, 0, -28)})
var body = add(arena, CharacterBody3D.new(), "Body")
var look = add(body, MeshInstance3D.new(), "Look", {"mesh": CapsuleMesh.new()})


func walk(frame):
	body.position.x = frame * 0.3
	body.rotation.y = frame * 0.1


func triangles(count):
	var surface = SurfaceTool.new()
	surface.begin(Mesh.PRIMITIVE_TRIANGLES)
	for vertex in count * 3:
		surface.set_uv(Vector2(vertex, 0))
		surface.add_vertex(Vector3(vertex, vertex % 3, vertex % 2))
	surface.generate_normals()
	surface.index()
	return surface.commit()


func test_poses_and_bones_match_the_recording():
	var skeleton = add(body, Skeleton3D.new(), "Skeleton")
	for bone in 3:
		skeleton.add_bone("Bone%d" % bone)
		skeleton.set_bone_parent(bone, bone - 1)
		skeleton.set_bone_rest(bone, Transform3D(Basis(), Vector3.UP))
	skeleton.reset_bone_poses()
	var loose = add(look, OmniLight3D.new(), "Loose", {"top_level": true})
	own_all(arena)
	var change = func(frame):
		walk(frame)
		arena.rotation.y = frame * 0.01
		look.visible = frame != 4
		body.visible = frame < 7
		loose.visible = frame != 8
		look.scale = Vector3(1, 1 + frame, 2)
		loose.position.z = frame
		skeleton.set_bone_pose_rotation(1, Quaternion(Vector3.RIGHT, frame * 0.2))
	await show_recording(arena, body, change)
	check_every_frame()
	check(replay.is_3d())
	check_equal(shown("Body/Skeleton").get_bone_rest(2).origin, Vector3.UP)
	replay.seek(3.5 * FRAME_SECONDS)
	check(is_equal_approx(shown("Body").rotation.y, 0.35))


func test_procedural_resources_survive_a_headless_recording():
	var image = Image.create_empty(4, 4, false, Image.FORMAT_RGB8)
	image.fill(Color.RED)
	var paint = StandardMaterial3D.new()
	paint.albedo_texture = ImageTexture.create_from_image(image)
	var flash = ShaderMaterial.new()
	flash.shader = Shader.new()
	flash.shader.code = "shader_type spatial; uniform float heat; void fragment() { ALBEDO.r = heat; }"
	flash.set_shader_parameter("heat", 0.5)
	look.mesh = triangles(5)
	look.set_surface_override_material(0, paint)
	add(arena, CSGBox3D.new(), "Wall", {"use_collision": true, "size": Vector3(4, 2, 1)})
	var grid = add(arena, GridMap.new(), "Grid", {"mesh_library": MeshLibrary.new()})
	grid.mesh_library.create_item(7)
	grid.mesh_library.set_item_mesh(7, BoxMesh.new())
	grid.mesh_library.set_item_shapes(7, [BoxShape3D.new(), Transform3D()])
	grid.set_cell_item(Vector3i(1, 0, 2), 7)
	var change = func(frame): look.material_override = flash if frame == 3 else null
	await show_recording(arena, body, change)
	var copy = shown("Body/Look")
	check_equal(copy.mesh.surface_get_arrays(0)[0], look.mesh.surface_get_arrays(0)[0])
	var texture = copy.get_surface_override_material(0).albedo_texture
	check_equal(texture.get_image().get_pixel(1, 1), Color.RED)
	check_equal([shown("Wall").size, shown("Wall").use_collision], [Vector3(4, 2, 1), false])
	check_equal(shown("Grid").get_cell_item(Vector3i(1, 0, 2)), 7)
	check(shown("Grid").mesh_library.get_item_mesh(7) is BoxMesh)
	check_equal(shown("Grid").mesh_library.get_item_shapes(7), [])
	replay.seek(3 * FRAME_SECONDS)
	check_equal(copy.material_override.get_shader_parameter("heat"), 0.5)
	replay.seek(4 * FRAME_SECONDS)
	check(copy.material_override == null)


func test_a_generated_level_is_stored_once():
	add(arena, MeshInstance3D.new(), "Terrain", {"mesh": triangles(2000)})
	var clips = await record(arena, body, walk, {}, 2)
	check_equal(replay.load_clip(clips[1]), "")
	check_every_frame(10)
	var terrain = shown("Terrain").mesh
	check_equal(replay.load_clip(clips[0]), "")
	check(shown("Terrain").mesh == terrain, "the mesh is the stage's")


func test_a_recording_survives_the_loss_of_its_nodes():
	own_all(arena)
	var change = func(frame):
		if frame == 3:
			body.set_block_signals(true)
			look.free()
	await show_recording(arena, body, change)
	check_every_frame()


func test_a_multimesh_is_named_when_headless():
	var grass = MultiMesh.new()
	add(arena, MultiMeshInstance3D.new(), "Grass", {"multimesh": grass})
	expect("Grass: a MultiMesh")
	await show_recording(arena, body, walk)
	check(shown("Grass").multimesh == null)


func test_the_scene_lends_its_light_environment_and_camera():
	add(
		self, DirectionalLight3D.new(), "Sun", {"light_energy": 0.25, "rotation": Vector3(-1, 0, 0)}
	)
	var world = add(self, WorldEnvironment.new(), "World", {"environment": Environment.new()})
	world.environment.fog_enabled = true
	var camera = add(self, Camera3D.new(), "Camera", {"position": Vector3(36, 2, 0), "fov": 40})
	await show_recording(arena, body, walk)
	var suns = replay.find_children("*", "DirectionalLight3D", true, false)
	check_equal(suns.map(func(sun): return sun.light_energy), [0.25])
	check(is_equal_approx(suns[0].rotation.x, -1))
	check(replay.has_scene_camera())
	check(viewport.get_camera_3d().environment.fog_enabled)
	check(viewport.get_camera_3d().global_transform.is_equal_approx(camera.global_transform))
	check(is_equal_approx(viewport.get_camera_3d().fov, 40))


func test_a_camera_over_many_arenas_gives_way_to_one_that_frames():
	add(self, Camera3D.new(), "Overview")
	probe()
	add(arena, MeshInstance3D.new(), "Floor", {"mesh": PlaneMesh.new(), "scale": Vector3.ONE * 9})
	await show_recording(arena, body, walk)
	check_equal(replay.has_scene_camera(), false)
	check_equal(replay.find_children("*", "DirectionalLight3D", true, false).size(), 1)
	for size in [Vector2i(500, 200), Vector2i(120, 700)]:
		viewport.size = size
		await ticks(2)
		var camera = viewport.get_camera_3d()
		var seen = Rect2(camera.unproject_position(arena.position), Vector2.ZERO)
		for corner in 8:
			var point = (
				shown("Floor").global_transform * shown("Floor").get_aabb().get_endpoint(corner)
			)
			seen = seen.expand(camera.unproject_position(point))
		check(Rect2(Vector2.ZERO, size).encloses(seen), seen)
		check(maxf(seen.size.x / size.x, seen.size.y / size.y) > 0.6, seen)


func test_the_trail_grows_and_clearing_frees_everything():
	await show_recording(arena, body, walk)
	var trail = replay.find_child("Trail", true, false).mesh
	replay.seek(0.2)
	check_equal(trail.get_surface_count(), 0)
	replay.trail_visible = true
	check(is_equal_approx(trail.get_aabb().size.x, 1.8), trail.get_aabb())
	replay.clear()
	check_equal(
		[replay.get_child_count(), replay.get_stage(), replay.get_duration()], [0, null, 0.0]
	)


func test_every_kind_of_visual_is_rebuilt_without_complaint():
	var kinds = """CanvasLayer CanvasGroup CanvasModulate Sprite2D AnimatedSprite2D Polygon2D Line2D
		MeshInstance2D TileMapLayer TileMap Skeleton2D PointLight2D DirectionalLight2D
		LightOccluder2D ColorRect TextureRect NinePatchRect Panel Label ProgressBar
		TextureProgressBar Sprite3D AnimatedSprite3D Label3D Decal GridMap Skeleton3D
		DirectionalLight3D OmniLight3D SpotLight3D CSGCombiner3D CSGCylinder3D CSGMesh3D
		CSGPolygon3D CSGSphere3D CSGTorus3D"""
	kinds = RegEx.create_from_string("\\w+").search_all(kinds).map(func(it): return it.get_string())
	for kind in kinds:
		add(arena, ClassDB.instantiate(kind), kind)
	var bone = Bone2D.new()
	bone.set_autocalculate_length_and_angle(false)
	add(arena.get_node("Skeleton2D"), bone, "Bone", {"rest": Transform2D.IDENTITY})
	var label = arena.get_node("Label")
	label.label_settings = LabelSettings.new()
	label.label_settings.font = FontVariation.new()
	arena.get_node("Panel").add_theme_stylebox_override("panel", StyleBoxFlat.new())
	arena.get_node("Line2D").gradient = Gradient.new()
	arena.get_node("Line2D").width_curve = Curve.new()
	arena.get_node("Line2D").width_curve.add_point(Vector2(0.5, 0.25))
	arena.get_node("Sprite3D").texture = SQUARES
	var world = add(arena, WorldEnvironment.new(), "World", {"environment": Environment.new()})
	world.environment.background_mode = Environment.BG_SKY
	world.environment.sky = Sky.new()
	world.environment.sky.sky_material = ProceduralSkyMaterial.new()
	await show_recording(arena, body, func(frame): bone.rotation = frame * 0.1)
	check_every_frame()
	check_equal(kinds.map(func(kind): return shown(kind).get_class()), kinds)
	check_equal(shown("Line2D").width_curve.sample(0.5), 0.25)
	check(shown("Panel").has_theme_stylebox_override("panel"))
	check(viewport.get_camera_3d().environment.sky.sky_material is ProceduralSkyMaterial)
