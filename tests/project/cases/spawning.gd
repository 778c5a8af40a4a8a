extends "res://support/case.gd"


func test_an_agent_freed_mid_episode_counts_as_truncated_and_training_goes_on():
	var stayer = learner()
	var leaver = learner({"on_act": func(it): it.add_reward(1.0)})
	var episodes = leaver.episodes
	KnackTrainer.start({"steps": 100, "rollout_steps": 50, "lockstep": true})
	await ticks(4)
	leaver.free()
	check_equal(episodes.map(func(info): return [info["return"], info.truncated]), [[3.0, true]])
	var summary = await KnackTrainer.training_stopped
	check_equal([summary.reason, summary.steps], ["steps", 100])
	check_equal(
		[KnackTrainer.get_progress().episodes, KnackTrainer.get_progress().mean_return], [1, 3.0]
	)
	check(stayer.actions.size() > 90)


func test_an_agent_can_be_freed_inside_each_of_its_hooks():
	learner()
	KnackTrainer.start({"steps": 50, "lockstep": true})
	var parents = []
	for hook in ["observation", "on_act", "on_reset", "signal"]:
		var parent = Node.new()
		add_child(parent)
		parents.append(weakref(parent))
		var agent = probe({"control_mode": RLAgent.CONTROL_AUTO, "max_episode_steps": 3}, parent)
		var destroy = func(_anything):
			parent.free()
			return [0.0]
		await ticks(3)
		if hook == "signal":
			agent.episode_ended.connect(func(_info): parent.queue_free())
		else:
			agent.set(hook, destroy)
	check_equal((await KnackTrainer.training_stopped).reason, "steps")
	check(parents.all(func(parent): return parent.get_ref() == null))


func test_an_agent_that_ends_and_frees_itself_keeps_its_ending():
	var agent = learner()
	var episodes = agent.episodes
	agent.on_act = func(it):
		it.end_episode(true)
		it.queue_free()
		it.add_reward(7.0)
	KnackTrainer.start({"steps": 1, "lockstep": true})
	await KnackTrainer.training_stopped
	check_equal(episodes.map(func(info): return [info["return"], info.truncated]), [[7.0, false]])
	check_equal(KnackTrainer.get_progress().success_rate, 1.0)


func test_an_agent_with_a_new_behavior_can_be_spawned_inside_a_hook():
	var spawned = []
	var agent = learner()
	agent.on_act = func(it):
		if it.tick() == 5:
			spawned.append(
				learner({"behavior": "late", "observation": func(_agent): return [1, 2]})
			)
	KnackTrainer.start({"steps": 100, "lockstep": true})
	await KnackTrainer.training_stopped
	check_equal(spawned[0].history.slice(0, 3), ["0 reset", "1 observe", "1 act"])
	check(KnackTrainer.get_progress("late").steps > 40)


func test_a_new_parent_does_not_reset_an_agent():
	var agent = probe()
	var vehicle = Node.new()
	add_child(vehicle)
	await ticks(3)
	agent.reparent(vehicle)
	await ticks(3)
	check_equal(agent.history.filter(func(entry): return "reset" in entry), ["0 reset"])
	check_equal(agent.actions.size(), 5)
