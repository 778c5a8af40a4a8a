extends "res://support/case.gd"


func test_a_version_1_library_has_its_labels_and_replays_its_clips():
	var library = KnackLibrary.open(OS.get_environment("KNACK_ROOT") + "/tests/fixtures/library_v1")
	check_equal([library.get_problems().size(), library.get_labels().size()], [0, 10])
	var label = library.get_labels()[0]
	check_equal([label.choice, label.judge], ["b", "script"])
	var viewport = SubViewport.new()
	var replay = KnackReplay.new()
	viewport.add_child(replay)
	add_child(viewport)
	check_equal(replay.load_clip(library.load_clip(label.b)), "")
	var places = []
	for seconds in [0.0, replay.get_duration()]:
		replay.seek(seconds)
		places.append(replay.get_stage().find_children("*", "Polygon2D", true, false)[1].position.x)
	check(places[1] > places[0] + 20.0, "the winner walks to the right: %s" % [places])
