extends "res://support/case.gd"

const STALLING = {"steps": 0, "rollout_steps": 16, "epochs": 100000, "minibatch_size": 1}


func test_a_script_starts_pauses_and_stops_training():
	var agent = learner({"max_episode_steps": 5, "on_act": func(it): it.add_reward(1.0)})
	check_equal(KnackTrainer.start({"run": "user://run", "steps": 0, "rollout_steps": 32}), OK)
	check_equal(KnackTrainer.start(), ERR_BUSY)
	var progress = await KnackTrainer.training_progressed
	check_equal([progress.behavior, progress.mean_return], ["default", 5.0])
	check(progress.steps > 0 and progress.steps % 32 == 0, str(progress))

	KnackTrainer.pause()
	await ticks(2)
	var steps = KnackTrainer.get_progress().run_steps
	var decisions = agent.actions.size()
	await ticks(30)
	check(KnackTrainer.is_paused() and agent.actions.size() > decisions)
	check_equal(KnackTrainer.get_progress().run_steps, steps)
	KnackTrainer.resume()
	await ticks(30)
	check(KnackTrainer.get_progress().run_steps > steps)

	KnackTrainer.stop()
	check(not KnackTrainer.is_training())
	var summary = await KnackTrainer.training_stopped
	check_equal(summary.reason, "stopped")
	check_equal(
		agent.trained_policy.data, FileAccess.get_file_as_bytes("user://run/default.last.knack")
	)

	check_equal(KnackTrainer.start({"run": "user://run", "resume": true}), OK)
	check((await KnackTrainer.training_progressed).steps > summary.steps)


func test_a_stalled_learner_never_blocks_a_frame_nor_the_stop():
	learner()
	KnackTrainer.start(STALLING)
	await ticks(1000)
	var progress = KnackTrainer.get_progress()
	check(progress.updates == 0 and progress.dropped_rollouts >= 60, str(progress))
	KnackTrainer.stop()
	check_equal((await KnackTrainer.training_stopped).reason, "stopped")


func test_quitting_during_an_update_exits_cleanly():
	learner()
	KnackTrainer.start(STALLING)
	await ticks(100)
	check(KnackTrainer.is_training() and KnackTrainer.get_progress().dropped_rollouts > 0)


func test_an_agent_in_train_mode_starts_training_by_itself_and_others_keep_their_modes():
	var settings = KnackSettings.new()
	settings.steps = 40
	probe({"control_mode": RLAgent.CONTROL_TRAIN, "settings": settings})
	var manual = probe({"manual": {"move": [0.25]}})
	check_equal((await KnackTrainer.training_stopped).steps, 40)
	await ticks(5)
	check(not KnackTrainer.is_training())
	check(manual.actions.all(func(action): return action.move[0] == 0.25))


func test_a_fault_stops_training_with_a_signal_and_the_game_goes_on():
	var healthy = learner()
	learner({"name": "Broken", "observation": func(it): return [0.0] if it.tick() < 9 else []})
	expect("Broken: _observe: the observation is size 0")
	KnackTrainer.start()
	check("Broken" in await KnackTrainer.error_occurred)
	check_equal((await KnackTrainer.training_stopped).reason, "error")
	await ticks(1)
	var decisions = healthy.actions.size()
	await ticks(3)
	check_equal(healthy.actions.size(), decisions + 3)


func test_a_misspelt_option_is_refused():
	expect('unknown option "lockstpe"; the nearest is "lockstep"')
	check_equal(KnackTrainer.start({"lockstpe": true}), FAILED)
	check("lockstpe" in await KnackTrainer.error_occurred)
	check(not KnackTrainer.is_training())


func test_training_can_be_restarted_from_a_hook():
	var agent = learner()
	agent.on_act = func(it):
		if it.tick() == 10:
			KnackTrainer.stop()
			KnackTrainer.start({"steps": 20, "observation_stack": 3})
	learner()
	KnackTrainer.start()
	check_equal((await KnackTrainer.training_stopped).reason, "stopped")
	check_equal((await KnackTrainer.training_stopped).steps, 20)
