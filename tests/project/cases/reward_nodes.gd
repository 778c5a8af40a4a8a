extends "res://support/case.gd"


class World:
	extends Node

	signal happened(who)

	var holds = false


class Hooked:
	extends KnackVerifier

	var answer = true

	func _verify():
		return answer


var world = World.new()


func _init():
	add_child(world)


## A reward node under the agent, which watches the world unless the properties say otherwise.
func attach(agent, type, properties = {}):
	var node = type.new()
	node.set("source", world)
	for key in properties:
		node.set(key, properties[key])
	agent.add_child(node)
	return node


func placed(type, spot):
	var node = type.new()
	node.position = spot
	add_child(node)
	return node


func test_a_signal_pays_each_time_and_a_subgoal_once_an_episode():
	var agent = probe({"max_episode_steps": 3})
	var heard = {"signal_name": "happened"}
	attach(agent, KnackSignalReward, heard.merged({"name": "GoldCoin", "amount": 2.0}))
	attach(agent, KnackSignalReward, heard.merged({"channel": "own", "only_for": agent}))
	attach(agent, KnackSignalReward, heard.merged({"channel": "never", "condition": "holds"}))
	attach(agent, KnackSubgoalReward, heard.merged({"channel": "key"}))
	agent.on_reset = func(it): world.happened.emit(it)
	agent.on_act = func(it): world.happened.emit(it if it.actions.size() % 3 == 0 else world)
	await until(func(): return agent.episodes.size() == 2)
	for episode in agent.episodes:
		check_equal(episode.channels, {"gold_coin": 6.0, "key": 0.25, "own": 1.0})


func test_an_empty_source_means_the_body_unless_a_script_has_emptied_it():
	var body = placed(Node2D, Vector2(3, 0))
	var agent = probe({"max_episode_steps": 2}, body)
	var heard = {"source": null, "signal_name": "renamed"}
	var read = {"source": null, "condition": "position.x == 3"}
	attach(agent, KnackSignalReward, heard.merged({"channel": "signal"}))
	attach(agent, KnackSubgoalReward, read.merged({"channel": "subgoal"}))
	attach(agent, KnackRule, heard.merged({"channel": "rule"}))
	attach(agent, KnackVerifier, read.merged({"channel": "verifier"}))
	var emptied = attach(agent, KnackSignalReward, {"condition": "holds"})
	agent.on_act = func(_agent):
		emptied.source = null
		body.renamed.emit()
	await until(func(): return not agent.episodes.is_empty())
	var paid = {"rule": -2.0, "signal": 2.0, "subgoal": 0.25, "verifier": 1.0}
	check_equal(agent.episodes[0].channels, paid)


func test_a_signal_can_end_the_episode_even_from_another_thread():
	var agent = probe()
	var button = RefCounted.new()
	attach(agent, KnackSignalReward, {"signal_name": "happened", "ends_episode": 1})
	await ticks(3)
	var emit = func():
		Thread.set_thread_safety_checks_enabled(false)
		world.happened.emit(button)
	WorkerThreadPool.wait_for_task_completion(WorkerThreadPool.add_task(emit))
	await until(func(): return not agent.episodes.is_empty())
	check_equal([agent.episodes[0]["return"], agent.episodes[0].success], [1.0, true])


func test_a_rule_charges_each_decision_and_counts_each_stretch():
	var agent = probe({"max_episode_steps": 6})
	attach(agent, KnackRule, {"name": "Lawn", "condition": "holds", "penalty": 0.5})
	agent.on_act = func(it): world.holds = it.actions.size() in [2, 3, 6]
	await until(func(): return agent.episodes.size() == 2)
	check_equal([agent.episodes[0].channels, agent.episodes[0].violations], [{"lawn": -1.5}, 2])
	check_equal([agent.episodes[1].channels, agent.episodes[1].violations], [{}, 0])


func test_a_fatal_rule_overrules_the_verifier():
	var agent = probe()
	attach(agent, KnackRule, {"name": "Lava", "signal_name": "happened", "fails_episode": true})
	attach(agent, KnackVerifier, {"name": "Goal", "condition": "true", "failure_penalty": 2.0})
	agent.on_act = func(it): world.happened.emit(it)
	await until(func(): return not agent.episodes.is_empty())
	check_equal(agent.episodes[0].channels, {"goal": -2.0, "lava": -1.0})
	check_equal([agent.episodes[0].success, agent.episodes[0].violations], [false, 1])


func test_an_approach_pays_the_way_gained_in_2d_and_3d_and_nothing_for_pacing():
	var agents = []
	for space in [[Node2D, Vector2.RIGHT], [Node3D, Vector3.BACK]]:
		var body = placed(space[0], space[1] * 0.0)
		var agent = probe({"max_episode_steps": 6}, body)
		var target = placed(space[0], space[1] * 8.0)
		attach(agent, KnackApproachReward, {"channel": "whole", "target": target, "amount": 1.0})
		attach(agent, KnackApproachReward, {"channel": "unit", "target": target, "distance": 1.0})
		agent.on_act = func(it):
			body.position = space[1] * [4, 2, 4, 0, 4, 6][it.actions.size() - 1]
		agents.append(agent)
	await until(func(): return not agents[1].episodes.is_empty())
	for agent in agents:
		check_equal(agent.episodes[0].channels, {"unit": 3.0, "whole": 0.75})


func test_a_target_that_changes_jumps_or_goes_neither_pays_nor_costs():
	var body = placed(Node2D, Vector2.ZERO)
	var agent = probe({"max_episode_steps": 5}, body)
	placed(Node2D, Vector2(100, 0)).name = "Far"
	var near = placed(Node2D, Vector2(10, 0))
	var approach = attach(agent, KnackApproachReward, {"target": near, "distance": 0.5})
	agent.on_act = func(it):
		match it.actions.size():
			1:
				approach.target = get_node("Far")
			2:
				approach.target.position.x = 50.0
				approach.measure_anew()
			3:
				body.position.x = 2.0
			4:
				approach.target.free()
	await until(func(): return not agent.episodes.is_empty())
	check_equal([agent.episodes[0]["return"], approach.target], [2.0, null])


func test_the_verifier_has_the_last_word_and_reads_the_state_at_the_end():
	var agent = probe({"max_episode_steps": 2})
	attach(agent, KnackVerifier, {"condition": "holds"})
	agent.on_act = func(it):
		match it.actions.size():
			1:
				it.end_episode(true)
				world.holds = true
			2:
				it.truncate_episode()
				it.end_episode()
	await until(func(): return agent.episodes.size() == 3)
	check_equal(
		agent.episodes.map(func(it): return [it["return"], it.success, it.truncated]),
		[[0.0, false, false], [1.0, true, false], [1.0, true, true]]
	)


func test_verifiers_end_the_episode_once_all_hold():
	var agent = probe()
	var at_once = {"condition": "holds", "verifies": KnackVerifier.AS_SOON_AS_IT_HOLDS}
	attach(agent, KnackVerifier, at_once)
	var second = attach(agent, Hooked, {"answer": false, "amount": 2.0})
	agent.on_act = func(it):
		world.holds = true
		second.answer = it.actions.size() == 3
	await until(func(): return not agent.episodes.is_empty())
	var episode = agent.episodes[0]
	check_equal([episode["return"], episode.success, episode.length], [3.0, true, 3])


func test_a_claim_to_be_done_is_settled_and_silence_is_no_success():
	var agent = probe({"max_episode_steps": 2})
	var on_claim = {"condition": "holds", "verifies": KnackVerifier.WHEN_AGENT_SAYS_DONE}
	attach(agent, KnackVerifier, on_claim)
	agent.manual = {"move": [0.0], "done": 1}
	agent.on_act = func(it):
		world.holds = true
		if it.actions.size() == 2:
			it.manual = {"move": [0.0]}
	await until(func(): return agent.episodes.size() == 3)
	check_equal(
		agent.episodes.map(func(it): return [it["return"], it.success, it.length]),
		[[-1.0, false, 1], [1.0, true, 1], [0.0, false, 2]]
	)


func test_nodes_and_their_sources_may_come_and_go_in_mid_episode():
	var agent = probe({"max_episode_steps": 6})
	var nodes = []
	agent.on_act = func(it):
		match it.actions.size():
			1:
				for channel in ["short", "long"]:
					var terms = {"signal_name": "happened", "channel": channel}
					nodes.append(attach(it, KnackSignalReward, terms))
			2, 4:
				world.happened.emit(it)
			3:
				nodes[0].free()
			5:
				world.free()
	await until(func(): return agent.episodes.size() == 2)
	check_equal(agent.episodes.map(func(it): return it.channels), [{"long": 2.0, "short": 1.0}, {}])


func test_a_node_that_cannot_work_is_named_with_the_cause():
	var errors = []
	KnackTrainer.error_occurred.connect(func(message): errors.append(message))
	var cases = [
		[KnackRule, {"signal_name": "hapened"}, 'the nearest is "happened"'],
		[KnackRule, {"signal_name": "happened", "source": null}, "source is empty"],
		[KnackRule, {}, "It watches nothing"],
		[KnackRule, {"condition": "holds", "penalty": -1.0}, "penalty is negative"],
		[KnackSubgoalReward, {"condition": "holds ("}, "condition cannot be read"],
		[KnackSubgoalReward, {"condition": "hols"}, "condition `hols` failed"],
		[KnackSubgoalReward, {"condition": "1 + 1"}, "must be true or false, not 2"],
		[KnackSignalReward, {"condition": "holds", "amount": NAN}, 'NaN, which channel "bad"'],
		[KnackVerifier, {}, "It verifies nothing"],
		[KnackApproachReward, {"target": world, "mover": world}, "both be a Node2D"],
		[KnackRewardChannel, {"weight": INF}, "weight is inf"],
	]
	for case in cases:
		expect(case[2])
		var node = attach(probe(), case[0], case[1].merged({"name": "Bad"}))
		await ticks(4)
		check_equal(errors.size(), 1)
		check(errors.pop_back().contains(str(node.get_path())), case[2])


func test_a_reward_that_turns_infinite_names_its_channel_and_node():
	expect('Coin: the reward in channel "coin" is inf')
	var agent = probe()
	var coin = attach(agent, KnackSignalReward, {"name": "Coin", "signal_name": "happened"})
	await ticks(3)
	coin.amount = INF
	world.happened.emit(agent)
	agent.end_episode()
	await ticks(2)
	check_equal(agent.episodes[0]["return"], 0.0)


func test_training_refuses_agents_that_disagree_about_a_channel():
	expect('channel "mud" has another kind, weight or schedule')
	for weight in [1.0, 2.0]:
		attach(learner(), KnackRewardChannel, {"name": "Mud", "weight": weight})
	KnackTrainer.start()
	check_equal((await KnackTrainer.training_stopped).reason, "error")


func test_grpo_repeats_the_start_within_a_group_and_nothing_else():
	var starts = []
	var draws = {}
	var hooks = {"max_episode_steps": 2, "on_reset": func(_agent): starts.append(randi())}
	hooks.on_act = func(_agent): draws[randi()] = true
	await train_briefly(hooks, {"advantages": "grpo", "group_size": 4, "steps": 34})
	# The first episode starts before the learner exists.
	var counts = starts.slice(1, 17).map(func(start): return starts.count(start))
	check(counts.all(func(count): return count == 4), str(counts))
	check(draws.size() >= 34)


func test_grpo_says_when_starts_do_not_repeat():
	expect("the attempts of a GRPO group start differently")
	var hooks = {"max_episode_steps": 1, "observation": func(it): return [it.actions.size()]}
	await train_briefly(hooks, {"advantages": "grpo", "group_size": 2})
	check(KnackTrainer.get_progress().steps == 64)


## An agent whose body steps into an area with its third decision, and no further.
func stepping_into_area(properties):
	var walker = CharacterBody2D.new()
	var goal = Area2D.new()
	goal.position = Vector2(100, 200 * get_child_count())
	for solid in [walker, goal]:
		solid.add_child(CollisionShape2D.new())
		solid.get_child(0).shape = CircleShape2D.new()
		add_child(solid)
	var agent = probe(properties, walker)
	agent.on_reset = func(_agent): walker.position = goal.position - Vector2(90, 0)
	agent.on_act = func(_agent): walker.position.x += 30.0
	return [agent, goal]


func test_a_touch_in_the_last_tick_counts_and_nothing_after_it_does():
	var cases = []
	for decisions in [3, 2]:
		for is_cut in [true, false]:
			for kind in ["signal", "condition", "verifier"]:
				var made = stepping_into_area({"max_episode_steps": decisions if is_cut else 0})
				var agent = made[0]
				var node = KnackVerifier.new() if kind == "verifier" else KnackSignalReward.new()
				node.source = made[1]
				node.set("signal_name", "body_entered" if kind == "signal" else "")
				node.condition = "" if kind == "signal" else "overlaps_body(body)"
				node.set("ends_episode", 1)
				agent.add_child(node)
				agent.on_tick = func(_agent):
					agent.add_reward(0.125, "ticks")
					if not is_cut and agent.get_parent().position.x == 10.0 + 30.0 * decisions:
						agent.end_episode()
				cases.append([agent, decisions, "%s, cut: %s" % [kind, is_cut]])
	await until(func(): return cases.all(func(case): return case[0].episodes.size() >= 3))
	for case in cases:
		for episode in case[0].episodes:
			var touches = case[1] == 3
			var earned = float(touches) + 0.125 * case[1]
			check([episode.success, episode["return"]] == [touches, earned], str(case, episode))
