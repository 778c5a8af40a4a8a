extends "../support/replay/case.gd"

const Forgery = preload("../support/replay/forgery.gd")
const TRIPWIRE = "res://support/replay/tripwire"


## `forge` fills in a forgery, which must then be refused in these words.
func check_refused(words, forge):
	check_equal(Forgery.new().show_in(replay), "")
	var forgery = Forgery.new()
	forge.call(forgery)
	var problem = forgery.show_in(replay)
	check(words in problem, '"%s" lacks "%s"' % [problem, words])
	check_equal(replay.get_child_count(), 0)
	check(not Engine.has_meta("tripped"), "a script was loaded")


func test_the_forgery_and_the_tripwire_work():
	var forgery = Forgery.new()
	forgery.node("Sprite2D", {"texture": forgery.resource(SQUARES.resource_path)})
	forgery.track(1, "flip_v", true)
	check_equal(forgery.show_in(replay), "")
	check(shown("Node1").texture == SQUARES and shown("Node1").flip_v)
	check(not Engine.has_meta("tripped"))
	load(TRIPWIRE + ".tscn")
	check(Engine.has_meta("tripped"))


func test_no_script_comes_in():
	var source = {"script/source": "static func _static_init(): Engine.set_meta('tripped', 1)"}
	check_refused("may not hold a GDScript", func(it): it.resource("GDScript", source))
	check_refused("may not hold a PackedScene", func(it): it.resource("PackedScene"))
	check_refused(
		"may not hold a TileSetScenes", func(it): it.resource("TileSetScenesCollectionSource")
	)
	check_refused("is not an image", func(it): it.resource(TRIPWIRE + ".gd"))
	check_refused("is not an image", func(it): it.resource(TRIPWIRE + ".tscn"))
	check_refused("may not set script", func(it): it.node("Node", {"script": TRIPWIRE + ".gd"}))
	check_refused("may not set script", func(it): it.track(0, "script", TRIPWIRE + ".gd"))
	check_refused("may not set metadata/a", func(it): it.node("Node", {"metadata/a": 1}))
	var takeover = {"resource_path": SQUARES.resource_path}
	check_refused("may not set resource_path", func(it): it.resource("ImageTexture", takeover))
	for holder in [RefCounted.new(), [RefCounted.new()], {1: RefCounted.new()}]:
		var raw = Forgery.Raw.new(var_to_bytes_with_objects(holder))
		check_refused("not plain data", func(it): it.node("Label", {"text": raw}))
	for acting in ["AnimationPlayer", "HTTPRequest", "RichTextLabel", "RigidBody2D", "RLAgent"]:
		check_refused("may not hold a " + acting, func(it): it.node(acting))


func test_a_shader_may_speak_of_loops_and_have_none():
	for code in [
		'#include "%s.gd"' % TRIPWIRE,
		"void fragment() { while (true) {} }",
		"// A note.\nvoid fragment() { whi/**/le (true) {} }",
		"void fragment() { if (false) {} else/**/while (true) {} }",
		'uniform int a : hint_enum("//"); void fragment() { while (true) {} }',
	]:
		check_refused("built-in shader", func(it): it.resource("Shader", {"code": code}))
	var harmless = """shader_type canvas_item; // A tint for the hero's 5" hat, #ff0000.
	/* Do not use it \\ while hidden. */
	uniform int for2 : hint_enum("for now", "later");"""
	var forgery = Forgery.new()
	var paint = {"shader": forgery.resource("Shader", {"code": harmless})}
	forgery.node("Sprite2D", {"material": forgery.resource("ShaderMaterial", paint)})
	check_equal(forgery.show_in(replay), "")
	check_equal(shown("Node1").material.shader.code, harmless)


func test_paths_stay_in_the_project():
	for path in [
		"user://a.png", "/a.png", "res://../a.png", "res://.godot/a.png", "res://a.tscn::b.png"
	]:
		check_refused("is not a file of this project", func(it): it.resource(path))
	check_refused("needs res://art/gone.obj", func(it): it.resource("res://art/gone.obj"))
	var outside = {"skeleton": ^"/root"}
	check_refused("outside the arena", func(it): it.node("MeshInstance3D", outside))
	for path in ["res://support/replay/ignored/a.png", "res://support/replay/ignored/deep/a.png"]:
		check_refused("folder that Godot ignores", func(it): it.resource(path))


func test_only_the_project_vouches_for_a_replay_scene():
	check_refused("ends in .replay.tscn", func(it): it.replay_scene = TRIPWIRE + ".tscn")
	check_refused("not a file of this project", func(it): it.replay_scene = "user://a.replay.tscn")
	var ignored = "res://support/replay/ignored/a.replay.tscn"
	check_refused("folder that Godot ignores", func(it): it.replay_scene = ignored)
	var forgery = Forgery.new()
	forgery.replay_scene = "res://support/replay/dial.replay.tscn"
	forgery.track(forgery.node("Node"), "autostart", true)
	check_equal(forgery.show_in(replay), "")
	check(shown("Node1") is Timer and shown("Node1").is_stopped(), "a clip reaches only what draws")


func test_nothing_huge_is_built():
	for segments in [2_000_000_000, 2e9, "2000000000"]:
		check_refused("is not from 0 to", func(it): it.resource("SphereMesh", {"rings": segments}))
	check_refused(
		"index", func(it): it.resource("TileSet", {"occlusion_layer_999999/light_mask": 1})
	)
	var vast = {"width": 16384, "height": 16384}
	check_refused("too large", func(it): it.resource("NoiseTexture2D", vast))
	var surface = BoxMesh.new().get_mesh_arrays()
	var mesh = ArrayMesh.new()
	mesh.add_surface_from_arrays(Mesh.PRIMITIVE_TRIANGLES, surface)
	for count in [1_000_000, 3]:
		var surfaces = [mesh._surfaces[0].merged({"vertex_count": count}, true)]
		check_refused("a surface", func(it): it.resource("ArrayMesh", {"_surfaces": surfaces}))
	var chain = func(it):
		var atlas = it.resource("AtlasTexture")
		for _link in 100:
			atlas = it.resource("AtlasTexture", {"atlas": atlas})
	check_refused("nested too deeply", chain)
	var tower = func(it):
		for parent in 5000:
			it.node("Node2D", {}, parent)
	check_refused("tree", tower)
	check_refused("tree", func(it): it.node("Node2D", {}, 1))
	check_refused("out of order", func(it): it.track(7, "visible", true))
	var nest = []
	for _level in 100:
		nest = [nest]
	check_refused("nested too deeply", func(it): it.node("Node2D", {"position": nest}))


func test_damage_and_newer_formats_are_named():
	check_refused("update Knack", func(it): it.version = 2)
	var forgery = Forgery.new()
	forgery.node("Node2D")
	forgery.track(1, "visible", false)
	var stage = forgery.stage_body()
	var tracks = forgery.tracks_body()
	var sealed = [forgery.seal("KNST", stage), forgery.seal("KNTR", tracks)]
	check("other kind" in replay.load_footage(sealed[1], sealed[0]))
	var bomb = sealed[0].duplicate()
	bomb.encode_u32(8, 0xffffffff)
	check("larger than" in replay.load_footage(bomb, sealed[1]))
	for length in range(1, stage.size()):
		var torn = forgery.seal("KNST", stage.slice(0, length))
		check("cannot read the clip's stage" in replay.load_footage(torn, sealed[1]))
	for length in range(1, tracks.size()):
		var torn = forgery.seal("KNTR", tracks.slice(0, length))
		check("cannot read the clip's tracks" in replay.load_footage(sealed[0], torn))
	for index in stage.size():
		var spoilt = stage.duplicate()
		spoilt[index] = 255
		var problem = replay.load_footage(forgery.seal("KNST", spoilt), sealed[1])
		check_equal(problem.is_empty(), replay.get_stage() != null)
