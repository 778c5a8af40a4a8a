extends "res://support/case.gd"

const LIBRARY = "user://library"

var saved = []


func recorder(agent, properties = {}, tick_count = 60):
	var node = TrajectoryRecorder.new()
	node.library = LIBRARY
	node.clip_steps = 3
	for key in properties:
		node.set(key, properties[key])
	node.clip_saved.connect(func(id): saved.append(KnackLibrary.open(LIBRARY).load_clip(id)))
	agent.add_child(node)
	if tick_count > 0:
		record_for(node, tick_count)
	return node


func test_a_clip_holds_each_transition_up_to_the_final_state_and_nothing_of_the_next_episode():
	var body = {"x": 0.0}
	var agent = probe({"decision_period": 8, "observation": func(_agent): return {"x": body.x}})
	agent.on_reset = func(_agent): body.x = 0.0
	agent.on_act = func(it): it.manual = {"move": [0.25]}
	agent.on_tick = func(it):
		body.x += 1.0
		it.add_reward(1.0)
		if body.x == 12.0:
			it.end_episode()
			it.add_reward(-5.0, "death")
	recorder(agent, {"clip_steps": 2})
	await until(func(): return saved.size() >= 2)
	var clip = saved[0]
	check_equal(range(3).map(func(step): return clip.get_observation(step).x[0]), [1.0, 9.0, 12.0])
	check_equal(
		[clip.get_reward(0), clip.get_reward(1), clip.get_reward(1, "death")], [8.0, -2.0, -5.0]
	)
	check_equal(
		range(-1, 2).map(func(step): return clip.get_action(step).move[0]), [0.0, 0.0, 0.25]
	)
	check_equal([saved[1].get_action(-1).move[0], saved[1].get_reward(0)], [0.0, 8.0])
	check_equal([clip.get_action(2), clip.get_observation(-1)], [{}, {}])


func test_an_episode_that_never_ends_is_cut_into_clips_of_two_seconds():
	recorder(
		probe({"decision_period": 4, "observation": func(it): return [it.tick()]}),
		{"clip_steps": 0},
		400
	)
	await until(func(): return saved.size() >= 3)
	for index in 3:
		check_equal([saved[index].get_step_count(), saved[index].get_seconds()], [30, 2.0])
		check_equal(saved[index].get_observation(0)[""][0], 1.0 + 120 * index)


func test_episodes_shorter_than_a_clip_get_a_message():
	expect("shorter than a clip of 3 decisions (the longest had 2)")
	recorder(probe({"max_episode_steps": 2}), {}, 90)
	await ticks(90)
	check_equal([saved.size(), KnackLibrary.open(LIBRARY).get_clip_count()], [0, 0])


func test_a_stalled_disk_costs_clips_and_never_holds_up_the_game():
	expect("clips come faster than the disk takes them")
	# The writer opens this file first, and a pipe keeps it there until somebody reads.
	var pipe = ProjectSettings.globalize_path(LIBRARY + "/.gdignore")
	DirAccess.make_dir_recursive_absolute(LIBRARY)
	check_equal(OS.execute("mkfifo", [pipe]), 0)
	var node = recorder(probe({"observation": func(it): return [it.tick()]}), {}, 0)
	await ticks(300)
	check_equal(saved, [])
	check_equal(OS.execute("cat", [pipe]), 0)
	node.recording = false
	await until(func(): return saved.size() >= 64)
	node.recording = true
	record_for(node, 10)
	await until(func(): return saved.size() > 64)
	var first_ticks = saved.map(func(clip): return clip.get_observation(0)[""][0])
	check_equal(first_ticks[63], 1.0 + 63 * 3)
	check(first_ticks[64] > 300, first_ticks[64])


func test_training_is_recorded_now_and_then_by_several_recorders_into_one_library():
	var nodes = []
	for index in 3:
		var agent = learner({"observation": func(it): return [index, it.tick()]})
		nodes.append(recorder(agent, {"steps_between_clips": 100}, 0))
	KnackTrainer.start({"steps": 1000, "lockstep": true})
	await KnackTrainer.training_stopped
	for node in nodes:
		record_for(node, 20)
	await until(
		func():
			return KnackLibrary.open(LIBRARY).get_clips(0, 1).any(
				func(it): return it.source == "policy"
			)
	)
	var clips = KnackLibrary.open(LIBRARY).get_clips(0, 1000)
	check_equal(clips.filter(func(it): return it.source == "training").size(), 10)


func test_a_recorder_outlives_its_agent_and_can_be_switched_off():
	var agent = probe()
	var node = recorder(self, {"agent": agent, "recording": false})
	await ticks(20)
	check_equal(KnackLibrary.open(LIBRARY).get_clip_count(), 0)
	node.recording = true
	await until(func(): return not saved.is_empty())
	agent.free()
	await ticks(5)
	check_equal(node.agent, null)


func test_a_changed_observation_is_named_when_recording_goes_on():
	var agent = probe({"observation": func(_agent): return {"rays": [1, 2]}})
	recorder(agent)
	await until(func(): return not saved.is_empty())
	agent.free()
	recorder(probe({"observation": func(_agent): return {"rays": [1, 2, 3]}}))
	await until(func(): return saved[-1].get_observation(0).rays.size() == 3)
	var library = KnackLibrary.open(LIBRARY)
	check('"rays" is size 3 here but size 2' in library.get_problems()[0])
	check_equal(library.load_clip(saved[0].get_id()).get_observation(0).rays.size(), 2)


func test_labels_are_added_undone_exported_and_imported():
	recorder(probe({"observation": func(it): return [it.tick()]}))
	await until(func(): return saved.size() >= 6)
	var library = KnackLibrary.open(LIBRARY)
	library.person = "designer"
	for choice in ["a", "tie", "b"]:
		var pair = library.next_pair()
		check_equal(
			library.add_label(pair[0], pair[1], choice, {"question": "[b]Nicer?"}).choice, choice
		)
	check_equal(library.undo().choice, "b")
	check("missing" in library.add_label(saved[0].get_id(), "0".repeat(32), "a").error)
	check_equal(library.export_labels("user://labels.csv"), "")
	check_equal(library.import_labels("user://labels.csv"), {"added": 0, "known": 2})
	var other = KnackLibrary.open("user://other")
	check_equal(other.import_labels("user://labels.csv"), {"added": 2, "known": 0})
	check_equal([other.get_labels(), other.get_question()], [library.get_labels(), "[b]Nicer?"])
