extends "res://support/case.gd"

const PELLET = preload("res://scenes/pellet.tscn")


func with_gameplay(agent):
	var gameplay = KnackGameplay.new()
	agent.add_child(gameplay)
	return gameplay


func test_a_suspended_agent_lets_go_and_goes_on_in_the_same_episode():
	var body = CharacterBody2D.new()
	add_child(body)
	var agent = probe({"space": {}, "manual": {"run": [1.0]}}, body)
	var action = KnackAction.new()
	action.name = "Run"
	action.kind = KnackAction.KIND_AXIS
	action.member = "velocity:x"
	agent.add_child(action)
	var gameplay = with_gameplay(agent)
	await until(func(): return body.velocity.x == 1.0)
	gameplay.suspend()
	var decisions = agent.actions.size()
	await ticks(10)
	check_equal(
		[agent.actions.size(), body.velocity.x, gameplay.is_suspended()], [decisions, 0.0, true]
	)
	gameplay.resume()
	await until(func(): return body.velocity.x == 1.0)
	check_equal(agent.episodes, [])
	check_equal(agent.history.filter(func(it): return it.ends_with("reset")).size(), 1)


func test_a_script_takes_one_action_and_the_policy_keeps_the_other():
	var space = {"move": RLAgent.continuous(1), "fire": RLAgent.discrete(3)}
	var alike = {"space": space, "observation": func(it): return [it.actions.size() % 2]}
	var policy = await train_briefly(alike)
	var agent = learner(
		alike.merged({"trained_policy": policy, "observation": func(_it): return [1]}, true)
	)
	agent.settings = KnackSettings.new()
	agent.settings.action_noise = 0.0
	var gameplay = with_gameplay(agent)
	await ticks(3)
	var own = agent.actions[-1].duplicate(true)
	gameplay.scripted_actions = ["move"]
	await ticks(2)
	check_equal([agent.actions[-1].move[0], agent.actions[-1].fire], [0.0, own.fire])
	gameplay.set_action("move", 0.5)
	await ticks(2)
	check_equal(agent.actions[-1].move[0], 0.5)
	gameplay.scripted_actions = []
	gameplay.release_action("move")
	await ticks(2)
	check(own.move[0] != 0.0)
	check_equal(agent.actions[-1], own)
	expect('"fire"')
	gameplay.set_action("fier", 1)
	await ticks(2)


func test_a_skill_outside_the_dial_is_refused():
	var gameplay = with_gameplay(probe())
	expect("skill must be from 0 to 1")
	gameplay.skill = 50
	check_equal(gameplay.skill, 1.0)


func test_a_sensor_reads_a_method_and_names_one_that_it_cannot():
	var body = CharacterBody2D.new()
	body.position.x = 7
	add_child(body)
	var sensor = KnackPropertySensor.new()
	sensor.property = "is_on_floor"
	probe({}, body).add_child(sensor)
	check_equal(sensor.read(), PackedFloat32Array([0]))
	sensor.property = "get_position()"
	check_equal(sensor.read(), PackedFloat32Array([7, 0]))
	sensor.property = "queue_free"
	expect("queue_free() cannot be read")
	await ticks(3)
	check(is_instance_valid(body))


func test_every_instance_of_a_scene_pays_also_one_that_comes_later():
	var agent = probe({"max_episode_steps": 8})
	var reward = KnackSignalReward.new()
	reward.name = "Near"
	reward.source_scene = PELLET
	reward.signal_name = "renamed"
	reward.condition = "position.x < 5"
	agent.add_child(reward)
	var pellets = [PELLET.instantiate(), PELLET.instantiate(), PELLET.instantiate()]
	pellets[2].position.x = 9
	for pellet in pellets:
		add_child(pellet)
		await ticks(2)
		pellet.renamed.emit()
	await until(func(): return agent.episodes.size() == 1)
	check_equal(agent.episodes[0].channels, {"near": 2.0})
