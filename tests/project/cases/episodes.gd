extends "res://support/case.gd"


func test_a_death_between_decisions_keeps_its_own_state_and_rewards():
	var body = {"x": 0.0}
	var agent = probe({"decision_period": 8})
	agent.observation = func(_agent): return [body.x]
	agent.on_reset = func(it):
		body.x = 0.0
		it.add_reward(1000.0)
	agent.on_tick = func(it):
		it.add_reward(1.0)
		if it.tick() in [1, 2, 3]:
			body.x += 3.0
		if it.tick() == 3:
			it.end_episode()
			body.x = -1.0
			it.add_reward(10.0, "late")
		if it.tick() == 6:
			it.end_episode(true)
	await ticks(8)
	check_equal(
		agent.history.slice(0, 7),
		["0 reset", "1 observe", "1 act", "3 observe", "4 reset", "5 observe", "5 act"]
	)
	check_equal(agent.observations.slice(0, 3), [[0.0], [9.0], [0.0]])
	var channels = {"late": 10.0, "task": 3.0}
	var first = {"return": 13.0, "length": 1, "success": false, "truncated": false}
	check_equal(agent.episodes[0], first.merged({"channels": channels, "violations": 0}))
	check_equal([agent.episodes[1]["return"], agent.episodes[1].success], [2.0, true])


func test_decisions_come_by_period_until_the_limit_truncates():
	var agent = probe({"decision_period": 4, "max_episode_steps": 2})
	agent.on_tick = func(it): it.add_reward(1.0)
	await ticks(10)
	check_equal(
		agent.history.slice(1), ["1 observe", "1 act", "5 observe", "5 act", "9 observe", "9 reset"]
	)
	check_equal([agent.episodes[0]["return"], agent.episodes[0].truncated], [8.0, true])


func test_the_first_end_wins_and_an_end_beats_a_truncation():
	var ends_twice = probe()
	ends_twice.on_act = func(it):
		it.end_episode(true)
		it.end_episode(false)
		it.truncate_episode()
	var cut_then_ended = probe({"max_episode_steps": 1})
	cut_then_ended.on_act = func(it):
		it.truncate_episode()
		it.end_episode(true)
	await ticks(3)
	for agent in [ends_twice, cut_then_ended]:
		check_equal(
			agent.episodes.map(func(info): return [info.success, info.truncated]), [[true, false]]
		)


func test_an_episode_can_end_inside_observe():
	var agent = probe()
	agent.observation = func(it):
		if it.tick() == 2:
			it.end_episode(true)
			it.add_reward(2.0)
		return [0.0]
	await ticks(4)
	check_equal(agent.history, ["0 reset", "1 observe", "1 act", "2 observe", "3 reset"])
	check_equal(agent.episodes[0]["return"], 2.0)


func test_rewards_count_for_the_whole_tick_of_an_end_that_came_before_the_coordinator():
	var agent = probe({"decision_period": 100})
	await ticks(2)
	await get_tree().physics_frame
	agent.end_episode()
	agent.on_tick = func(it): it.add_reward.call_deferred(5.0)
	await ticks(2)
	check_equal(agent.episodes[0]["return"], 5.0)


func test_decisions_on_request_come_once_each():
	var agent = probe({"decision_period": 0})
	await ticks(5)
	agent.request_decision()
	agent.request_decision()
	await ticks(5)
	agent.request_decision()
	agent.end_episode()
	await ticks(5)
	check_equal(agent.history, ["0 reset", "5 observe", "5 act", "9 observe", "10 reset"])
	agent.on_reset = func(it): it.request_decision()
	agent.end_episode()
	await ticks(5)
	check_equal(agent.history.slice(-3), ["15 reset", "16 observe", "16 act"])


func test_the_first_observation_sees_a_body_that_reset_teleported():
	var target = AnimatableBody3D.new()
	var shape = CollisionShape3D.new()
	shape.shape = BoxShape3D.new()
	target.add_child(shape)
	target.sync_to_physics = false
	add_child(target)
	var agent = probe({"max_episode_steps": 1})
	agent.on_reset = func(it): target.position.x = 10.0 * (it.episodes.size() + 1)
	agent.observation = func(_agent):
		var ray = PhysicsRayQueryParameters3D.create(Vector3(2, 0, 0), Vector3(100, 0, 0))
		var hit = target.get_world_3d().direct_space_state.intersect_ray(ray)
		return [snappedf(hit.position.x, 0.5) if hit else -1.0]
	await ticks(4)
	check_equal(agent.observations, [[9.5], [9.5], [19.5]])


func test_all_agents_observe_before_any_resets_a_shared_world():
	var world = {"round": 0}
	var agents = [probe({"max_episode_steps": 1}), probe({"max_episode_steps": 1})]
	for agent in agents:
		agent.observation = func(_agent): return [world.round]
		agent.on_reset = func(_agent): world.round += 1
	await ticks(3)
	check_equal(agents[1].observations, [[2], [2]])


func test_a_paused_agent_waits():
	var agent = probe()
	await ticks(3)
	get_tree().paused = true
	await ticks(5)
	check_equal(agent.actions.size(), 2)
	get_tree().paused = false
	await ticks(1)
	check_equal(agent.actions.size(), 3)


func test_a_reward_from_another_thread_counts():
	var agent = probe({"decision_period": 100})
	await ticks(2)
	var thread = Thread.new()
	thread.start(agent.add_reward.bind(4.0))
	thread.wait_to_finish()
	await ticks(1)
	agent.end_episode()
	await ticks(1)
	check_equal(agent.episodes[0]["return"], 4.0)


class SlowStarter:
	extends "res://support/probe.gd"

	func _reset():
		for _step in 2:
			await get_tree().create_timer(0.1).timeout
		super()


func test_an_episode_waits_for_a_reset_that_awaits():
	var agent = SlowStarter.new()
	agent.control_mode = RLAgent.CONTROL_MANUAL
	agent.max_episode_steps = 1
	add_child(agent)
	await until(func(): return agent.actions.size() == 2)
	var hooks = agent.history.map(func(entry): return entry.get_slice(" ", 1))
	check_equal(hooks, ["reset", "observe", "act", "observe", "reset", "observe", "act"])


class SlowLooker:
	extends "res://support/probe.gd"

	func _observe():
		await get_tree().physics_frame
		return [0.0]


func test_await_in_a_hook_that_must_answer_is_named():
	expect("_observe: it uses await")
	var agent = SlowLooker.new()
	add_child(agent)
	await ticks(5)
	check(agent.actions.is_empty())


class MaskWatcher:
	extends "res://support/probe.gd"

	func _action_mask():
		history.append("%d mask" % tick())
		return {}


func test_an_off_policy_learner_gets_the_mask_of_a_cut_episodes_last_state():
	var agent = MaskWatcher.new()
	agent.max_episode_steps = 1
	add_child(agent)
	KnackTrainer.start({"algorithm": "sac"})
	await until(func(): return agent.episodes.size() == 1)
	check_equal(agent.history.slice(-3), ["5 observe", "5 mask", "5 reset"])


func test_the_monitors_tell_what_a_tick_costs():
	probe()
	check_equal(Performance.get_custom_monitor("Knack/tick_ms"), 0.0)
	await ticks(61)
	var tick = Performance.get_custom_monitor("Knack/tick_ms")
	check(tick > Performance.get_custom_monitor("Knack/inference_ms"))
