extends "res://support/case.gd"


func test_parts_match_by_name_in_any_order():
	var move = RLAgent.continuous(2)
	var jump = RLAgent.discrete(3)
	var trained = {
		"space": {"move": move, "jump": jump},
		"observation": func(it): return {"a": it.tick(), "b": 1}
	}
	var swapped = {
		"space": {"jump": jump, "move": move},
		"observation": func(it): return {"b": 1, "a": it.tick()}
	}
	var policy = await train_briefly(trained)
	var agents = [trained, swapped].map(
		func(it): return learner(it.merged({"trained_policy": policy}))
	)
	await ticks(10)
	check(agents[0].actions.size() > 5 and agents[0].actions[0] != agents[0].actions[4])
	check_equal(agents[1].actions, agents[0].actions)

	expect('action "jump" is discrete(4) here but discrete(3) in the policy')
	var changed = learner(trained.merged({"trained_policy": policy}))
	changed.space = {"move": move, "jump": RLAgent.discrete(4)}
	await ticks(5)
	check_equal(changed.actions, [])


func test_a_policy_plays_at_the_period_that_it_learned_with():
	var policy = await train_briefly({"decision_period": 4})
	expect("decision_period is 8, but trained_policy was trained at 4; using 4")
	var agent = learner({"decision_period": 8, "trained_policy": policy})
	await ticks(12)
	check_equal(
		agent.history.filter(func(entry): return "act" in entry), ["1 act", "5 act", "9 act"]
	)


func test_a_mask_holds_in_play():
	var space = {"pick": RLAgent.discrete(2)}
	var policy = await train_briefly({"space": space})
	for allowed in 2:
		var mask = {"pick": [allowed == 0, allowed == 1]}
		var agent = learner({"space": space, "mask": mask, "trained_policy": policy})
		await ticks(4)
		check_equal(agent.actions[0].pick, allowed)


func test_an_inferring_agent_keeps_its_policy_while_others_train():
	var frozen = probe(
		{"control_mode": RLAgent.CONTROL_INFER, "trained_policy": await train_briefly()}
	)
	var policy = frozen.trained_policy
	await train_briefly()
	check(
		(
			frozen.actions.size() > 50
			and frozen.actions.count(frozen.actions[0]) == frozen.actions.size()
		)
	)
	check_equal(frozen.trained_policy, policy)


func test_a_damaged_policy_loads_and_is_named_and_can_be_replaced():
	var policy = await train_briefly()
	FileAccess.open("user://torn.knack", FileAccess.WRITE).store_buffer(policy.data.slice(0, 900))
	expect("Guard: trained_policy user://torn.knack: it is damaged")
	var agent = learner({"name": "Guard", "trained_policy": load("user://torn.knack")})
	await ticks(5)
	check("damaged" in agent.trained_policy.get_problem() and agent.actions.is_empty())
	agent.trained_policy = policy
	await ticks(2)
	check(not agent.actions.is_empty())


func test_a_scene_with_a_policy_loads_and_instantiates_in_the_background():
	check_equal(ResourceSaver.save(await train_briefly(), "user://saved.knack"), OK)
	var original = Probe.new()
	original.decision_period = 1
	original.trained_policy = load("user://saved.knack")
	original.settings = KnackSettings.new()
	original.settings.gamma = 0.5
	var scene = PackedScene.new()
	scene.pack(original)
	ResourceSaver.save(scene, "user://level.tscn")
	original.free()
	scene = null

	# Not load_threaded_request(), which in Godot 4.6 now and then leaks an object of its own.
	var thread = Thread.new()
	thread.start(ResourceLoader.load.bind("user://level.tscn"))
	await until(func(): return not thread.is_alive())
	scene = thread.wait_to_finish()
	thread.start(scene.instantiate)
	var agent = thread.wait_to_finish()
	add_child(agent)
	await until(func(): return agent.actions.size() == 4)
	check_equal(agent.settings.gamma, 0.5)
	check_equal(agent.trained_policy.resource_path, "user://saved.knack")
