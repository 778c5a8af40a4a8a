extends "res://support/case.gd"


func test_every_listed_type_arrives_as_its_numbers():
	var typed: Array[float] = [28.0]
	var everything = [
		[true, 2, 3.0, Vector2(4, 5), Vector3(6, 7, 8), Vector4(9, 10, 11, 12)],
		[Vector2i(13, 14), Vector3i(15, 16, 17), Vector4i(18, 19, 20, 21)],
		[
			Quaternion(22, 23, 24, 25),
			[[26], PackedFloat32Array([27])],
			typed,
			Color(29, 30, 31, 32)
		],
		[
			PackedFloat64Array([33]),
			PackedInt32Array([34]),
			PackedInt64Array([35]),
			PackedByteArray([36])
		],
		[PackedVector2Array([Vector2(37, 38)]), PackedVector3Array([Vector3(39, 40, 41)])],
		[PackedVector4Array([Vector4(42, 43, 44, 45)]), PackedColorArray([Color(46, 47, 48, 49)])],
	]
	var parts: Dictionary[StringName, Variant] = {&"b": 50, &"a": everything}
	var policy = await train_briefly({"observation": func(_agent): return parts})
	check_equal(tensor(policy, "input.mean"), PackedFloat32Array(range(1, 51)))


func test_the_policy_sees_stacked_observations_and_its_previous_action():
	var properties = {
		"space": {"pick": RLAgent.discrete(2)},
		"mask": {"pick": [false, true]},
		"max_episode_steps": 4,
		"observation": func(it): return [(it.tick() - 1) % 5],
	}
	var policy = await train_briefly(properties, {"observation_stack": 2, "previous_action": true})
	var expected = [1.5, 0.75, 0.0, 0.75]
	var means = tensor(policy, "input.mean")
	for index in expected.size():
		check(is_equal_approx(means[index], expected[index]), str(means))


func test_actions_have_their_declared_types_and_obey_the_mask():
	var space = {
		"one": RLAgent.continuous(1), "pick": RLAgent.discrete(4), "two": RLAgent.continuous(2)
	}
	var agent = learner({"space": space, "mask": {"pick": [false, true, false, true]}})
	KnackTrainer.start()
	await ticks(200)
	var picks = {}
	for action in agent.actions:
		check(
			action.one is PackedFloat32Array and action.one.size() == 1 and action.two.size() == 2
		)
		check(absf(action.one[0]) <= 1.0)
		picks[action.pick] = true
	picks.sort()
	check_equal(picks.keys(), [1, 3])


func test_a_manual_action_reaches_act_in_the_usual_form():
	var space = {"move": RLAgent.continuous(2), "jump": RLAgent.discrete(2)}
	var agent = probe({"space": space, "manual": {"jump": true, "move": Vector2(0.5, -7.0)}})
	await ticks(2)
	check_equal(agent.actions, [{"move": PackedFloat32Array([0.5, -1.0]), "jump": 1}])
	expect('_manual_action: action "jump" must be an int from 0 to 1')
	agent.manual.jump = 2
	await ticks(2)
	check_equal(agent.actions.size(), 1)


func test_in_a_game_a_passing_nan_costs_one_decision_and_one_message():
	var messages = []
	KnackTrainer.error_occurred.connect(func(message): messages.append(message))
	expect("_observe: observation[0] is NaN")
	var flaky = func(it): return [NAN if it.tick() in [2, 4] else 0.0]
	var agents = [probe({"observation": flaky}), probe({"observation": flaky})]
	await ticks(7)
	check_equal([agents[0].actions.size(), agents[1].actions.size(), messages.size()], [4, 4, 1])


func tensor(policy, tensor_name):
	var header_end = 8 + policy.data.decode_u64(0)
	var header = JSON.parse_string(policy.data.slice(8, header_end).get_string_from_utf8())
	var offsets = header[tensor_name].data_offsets
	return policy.data.slice(header_end + offsets[0], header_end + offsets[1]).to_float32_array()


func test_a_list_may_be_empty_or_packed_and_a_flaw_in_a_part_is_named():
	var sound = [[], [Vector2(1, 2)], PackedVector2Array([Vector2(3, 4), Vector2(5, 6)])]
	var agent = probe(
		{"observation": func(it): return KnackPart.list(sound[it.actions.size() % 3], Vector2(), 2)}
	)
	await until(func(): return agent.actions.size() > 3)
	var viewport = SubViewport.new()
	add_child(viewport)
	var flawed = {
		'"part" has 3 items, past its limit of 2': KnackPart.list([1, 2, 3], 0, 2),
		'"part"[1] has 3 values, and the list': KnackPart.list([Vector2(), Vector3()], Vector2()),
		'"part"[0] is null': KnackPart.list([null], 0),
		"has items of type int": KnackPart.list(3, 0),
		"has an example that is no item": KnackPart.list([], self),
		"its limit is 5000, and must be from 1 to 1024": KnackPart.list([], 0, 5000),
		"has 5 values, which do not fill its 4 cells": KnackPart.grid(range(5), Vector2i(2, 2)),
		"in another order": KnackPart.list([[true, Vector2()]], [Vector2(), false]),
		"[1] has 1 values, and the first has 3": KnackPart.grid([Vector3(), 1], Vector2i(2, 1)),
		"has 2 elements, for 6 cells in 3": KnackPart.grid([range(3), range(3)], Vector2i(2, 3)),
		"a camera needs a renderer": viewport,
		"its width is 0": KnackPart.grid([], Vector2i(-1, 2)),
		"is an image that is empty": Image.new(),
		"an image of 256x256 with 3 channels has":
		Image.create_empty(256, 256, false, Image.FORMAT_RGBF),
		"must be a part of its own": [1.0, KnackPart.list([], 0)],
	}
	for message in flawed:
		expect(message)
		var faulty = probe({"observation": func(_agent): return {"part": flawed[message]}})
		await ticks(3)
		check_equal(faulty.actions, [])
