extends "res://support/case.gd"
## These run on the playing library alone.

const REASON = "playing library, which cannot train, record or label"


func test_a_start_of_training_fails_and_tells_the_script():
	expect("KnackTrainer.start: this game has Knack's " + REASON)
	check_equal(KnackTrainer.start({"steps": 10}), FAILED)
	check(REASON in await KnackTrainer.error_occurred)
	check(not KnackTrainer.is_training() and KnackTrainer.get_policy() == null)


func test_an_agent_that_is_set_to_train_goes_on_without():
	expect("control_mode is Train: this game has Knack's " + REASON)
	var agent = probe({"control_mode": RLAgent.CONTROL_TRAIN})
	await ticks(5)
	check(agent.actions.size() >= 4)


func test_the_nodes_of_training_and_teaching_leave_a_scene_as_it_is():
	expect("it records nothing")
	var agent = probe()
	for type in [
		"TrajectoryRecorder", "KnackArenaTiler", "KnackLeaveOut", "KnackJudge", "KnackReplay"
	]:
		agent.add_child(ClassDB.instantiate(type))
	var viewer = PreferenceViewer.new()
	add_child(viewer)
	await ticks(5)
	check(agent.actions.size() >= 4)
	var texts = viewer.find_children("Explanation", "Label", true, false)
	check(texts.any(func(label): return label.is_visible_in_tree() and REASON in label.text))


func test_no_label_is_lost_in_silence():
	var library = KnackLibrary.open("user://clips")
	check(REASON in library.add_label("a", "b", "tie").error)
	check(REASON in library.export_labels("user://labels.csv"))
	check(REASON in library.load_clip("a").get_problem())
