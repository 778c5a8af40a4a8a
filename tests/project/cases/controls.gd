extends "res://support/case.gd"

const Tapper = preload("res://support/tapper.gd")
const ARROWS = ["ui_left", "ui_right", "ui_up", "ui_down"]


class Body:
	extends CharacterBody3D

	var calls = []
	var weapon = 0
	var keys = []

	func jump():
		calls.append("jump")

	func steer(amount):
		calls.append(amount)


var body = Body.new()


func _init():
	add_child(body)


func attach(parent, type, properties = {}):
	var node = type.new()
	for key in properties:
		node.set(key, properties[key])
	parent.add_child(node)
	return node


## An agent with no script. Each of its nodes is a class and properties.
func scriptless(nodes, properties = {}):
	var agent = attach(body, RLAgent, properties.merged({"decision_period": 1}))
	attach(agent, KnackPropertySensor, {"name": "Place", "property": "position"})
	for node in nodes:
		attach(agent, node[0], node[1])
	return agent


func test_a_person_plays_properties_and_methods_through_the_input_map():
	var steering = {
		"kind": KnackAction.KIND_AXIS, "member": "steer", "input_actions": ARROWS.slice(2)
	}
	var jumping = {
		"kind": KnackAction.KIND_BUTTON, "member": "jump", "input_actions": ["ui_accept"]
	}
	var arming = {"kind": KnackAction.KIND_CHOICE, "member": "weapon"}
	scriptless(
		[
			[KnackAction, {"member": "velocity", "strength": 4.0, "input_actions": ARROWS}],
			[KnackAction, steering],
			[KnackAction, jumping],
			[KnackAction, arming.merged({"input_actions": ["ui_home", "ui_end"]})],
		]
	)
	body.velocity.y = -9.0
	await ticks(3)
	check(not body.calls.is_empty() and body.calls.all(func(it): return is_same(it, 0.0)))
	body.calls.clear()
	Input.action_press("ui_left")
	Input.action_press("ui_down", 0.5)
	Input.action_press("ui_accept")
	Input.action_press("ui_end")
	await ticks(1)
	check_equal([body.velocity, body.calls, body.weapon], [Vector3(-4, -9, 2), [0.5, "jump"], 2])


func test_a_learner_presses_the_input_map_and_lets_go_when_it_leaves():
	var agent = scriptless([[KnackAction, {"name": "Move", "input_actions": ARROWS}]])
	var overlay = attach(self, KnackOverlay)
	KnackTrainer.start()
	await ticks(3)
	for _decision in 8:
		await ticks(1)
		var move = overlay.get_report().action.move
		var axes = [Input.get_axis("ui_left", "ui_right"), Input.get_axis("ui_up", "ui_down")]
		check(move[0] != 0.0 and PackedFloat32Array(axes) == move, "%s, %s" % [axes, move])
	agent.free()
	check(not ARROWS.any(Input.is_action_pressed))


func test_two_learners_cannot_share_the_input_map():
	expect("an arena has only one set of inputs")
	for _agent in 2:
		scriptless([[KnackAction, {"name": "Move", "input_actions": ARROWS}]])
	KnackTrainer.start()
	check_equal((await KnackTrainer.training_stopped).reason, "error")


func test_a_reset_puts_back_what_the_game_changed_before_the_script_resets():
	body.position = Vector3(1, 2, 3)
	body.keys = [["red"]]
	var agent = probe({"max_episode_steps": 1}, body)
	attach(agent, KnackReset, {"properties": ["weapon", "keys"]})
	var starts = []
	agent.on_reset = func(_agent):
		starts.append([body.transform, body.velocity, body.weapon, body.keys.duplicate(true)])
	agent.on_act = func(_agent):
		body.transform = Transform3D(Basis.FLIP_X, Vector3.ONE)
		body.velocity = Vector3.UP
		body.weapon = 2
		body.keys[0].append("blue")
	await until(func(): return starts.size() == 3)
	for start in starts:
		check_equal(start, [Transform3D(Basis(), Vector3(1, 2, 3)), Vector3.ZERO, 0, [["red"]]])


func test_a_moving_rigid_body_stays_where_a_reset_puts_it():
	var agents = []
	for space in [[RigidBody2D, Vector2.RIGHT], [RigidBody3D, Vector3.RIGHT]]:
		var ball = attach(self, space[0], {"gravity_scale": 0.0, "position": space[1]})
		var agent = probe({"max_episode_steps": 2, "decision_period": 4}, ball)
		agent.observation = func(_agent): return [ball.position.x]
		agent.on_act = func(_agent): ball.linear_velocity = 60.0 * space[1]
		attach(agent, KnackReset)
		agents.append(agent)
	await until(func(): return agents[1].episodes.size() == 3)
	for agent in agents:
		check(agent.observations[2][0] > 5.0)
		check_equal([agent.observations[3], agent.observations[6]], [[1.0], [1.0]])


func test_random_starts_cover_their_range_and_their_spots_and_no_more():
	var ball = attach(self, Node2D)
	var spots = attach(self, Node2D)
	for x in [100, 200]:
		attach(spots, Marker2D, {"position": Vector2(x, 0)})
	var agent = probe({"max_episode_steps": 1})
	var terms = {"target": ball, "spots": spots, "scatter": Vector3(0, 10, 0), "turn_degrees": 30}
	attach(agent, KnackReset, terms)
	var seen = {"x": {}, "y": [], "turn": []}
	agent.on_reset = func(_agent):
		seen.x[ball.position.x] = true
		seen.y.append(ball.position.y / 10.0)
		seen.turn.append(ball.rotation_degrees / 30.0)
	await until(func(): return seen.y.size() == 200)
	check(seen.x == {100.0: true, 200.0: true}, str(seen.x))
	for shares in [seen.y, seen.turn]:
		check(
			shares.min() >= -1 and shares.min() < -0.7 and shares.max() > 0.7 and shares.max() <= 1
		)


func test_a_control_that_cannot_work_is_named_with_the_cause():
	var errors = []
	KnackTrainer.error_occurred.connect(func(message): errors.append(message))
	var cases = [
		[KnackAction, {}, "It steers nothing"],
		[KnackAction, {"member": "jumpp"}, 'the nearest is "jump"'],
		[KnackAction, {"member": "weapon"}, "weapon is of the type int"],
		[
			KnackAction,
			{"input_actions": ["ui_left"]},
			"has 1 entries, and this kind of action needs 4"
		],
		[KnackAction, {"kind": 3, "input_actions": ["leap"]}, '"leap" is not in the Input Map'],
		[KnackAction, {"member": "jump", "input_actions": ARROWS}, "jump: it cannot be called"],
		[KnackReset, {"properties": ["helth"]}, 'no property "helth"'],
		[KnackReset, {"spots": attach(self, Node)}, "spots has no 2D or 3D child"],
	]
	for case in cases:
		expect(case[2])
		scriptless([[case[0], case[1].merged({"name": "Bad"})]])
		await ticks(4)
		check(errors.size() == 1 and errors.pop_back().contains('"Bad"'), case[2])


class Player:
	extends Node
	## Notes what it sees of one action in each tick, in every way that a script can.

	var action
	var key
	var events = []
	var ticks = []

	func _unhandled_input(event):
		if event.is_action(action):
			events.append([event.is_action_pressed(action), event.get("keycode") == key])

	func _physics_process(_delta):
		var edges = [Input.is_action_just_pressed(action), Input.is_action_just_released(action)]
		var keys = [Input.is_key_pressed(key), Input.is_physical_key_pressed(key)]
		ticks.append([Input.is_action_pressed(action), edges, keys, events])
		events = []


func send_key(keycode, is_pressed):
	var key = InputEventKey.new()
	key.keycode = keycode
	key.physical_keycode = keycode
	key.pressed = is_pressed
	Input.parse_input_event(key)


func test_a_script_cannot_tell_a_learners_presses_from_a_keyboards():
	var players = [
		attach(self, Player, {"action": "ui_accept", "key": KEY_ENTER}),
		attach(self, Player, {"action": "ui_right", "key": KEY_RIGHT}),
	]
	var button = {"name": "Jump", "kind": KnackAction.KIND_BUTTON, "input_actions": ["ui_accept"]}
	var axis = {"name": "Walk", "kind": KnackAction.KIND_AXIS, "input_actions": ARROWS.slice(0, 2)}
	var agent = scriptless([[KnackAction, button], [KnackAction, axis]], {"decision_period": 2})
	KnackTrainer.start()
	await ticks(80)
	var of_agent = players.map(func(player): return player.ticks.duplicate())
	agent.free()
	await ticks(3)
	for index in players.size():
		var player = players[index]
		check(of_agent[index].filter(func(tick): return tick[1][0]).size() > 2)
		player.ticks = []
		for tick in of_agent[index]:
			if tick[0] != Input.is_action_pressed(player.action):
				send_key(player.key, tick[0])
			await ticks(1)
		check_equal(player.ticks, of_agent[index])


func test_no_tap_is_lost_between_two_decisions():
	var terms = {"kind": KnackAction.KIND_BUTTON, "member": "jump", "input_actions": ["ui_accept"]}
	scriptless([[KnackAction, terms]], {"decision_period": 4})
	var manual = {"control_mode": RLAgent.CONTROL_MANUAL, "space": {"jump": RLAgent.discrete(2)}}
	var scripted = attach(self, Tapper, manual)
	await ticks(3)
	for tap in 24:
		send_key(KEY_SPACE, true)
		await ticks(tap % 3)
		send_key(KEY_SPACE, false)
		await ticks(11)
	check_equal(body.calls.count("jump"), 24)
	check_equal(scripted.actions.filter(func(action): return action.jump == 1).size(), 24)


func test_a_scripts_manual_action_presses_the_inputs_unless_a_person_holds_them():
	var agent = probe({"space": {}, "manual": {"walk": 0.5}}, body)
	var axis = {"name": "Walk", "kind": KnackAction.KIND_AXIS, "input_actions": ARROWS.slice(0, 2)}
	attach(agent, KnackAction, axis)
	await ticks(3)
	check_equal(Input.get_axis("ui_left", "ui_right"), 0.5)
	agent.on_tick = func(_agent): agent.manual = {"walk": -Input.get_action_strength("ui_left")}
	for is_pressed in [true, false]:
		send_key(KEY_LEFT, is_pressed)
		await ticks(4)
		check_equal(Input.get_axis("ui_left", "ui_right"), -float(is_pressed) + 0.0)


func break_down(agent):
	agent.get_node("Place").free()
	agent.request_decision()


func refuse(agent, settings):
	agent.settings = settings
	agent.request_decision()


func test_taking_control_away_by_any_means_lets_go():
	var nodes = [
		[KnackAction, {"name": "Keys", "input_actions": ARROWS}],
		[KnackAction, {"name": "Speed", "member": "velocity"}],
		[KnackAction, {"name": "Wheel", "member": "steer", "kind": KnackAction.KIND_AXIS}],
	]
	var learning = scriptless(nodes, {"decision_period": 50})
	KnackTrainer.start({"steps": 2, "lockstep": true})
	await KnackTrainer.training_stopped
	learning.free()
	body.position = Vector3.ONE
	expect("was freed")
	expect("action_noise is 5, and must be")
	var bad = KnackSettings.new()
	bad.action_noise = 5.0
	var means = {
		"manual": func(agent): agent.control_mode = RLAgent.CONTROL_MANUAL,
		"off": func(agent): agent.process_mode = PROCESS_MODE_DISABLED,
		"no policy": func(agent): agent.trained_policy = null,
		"freed": func(agent): agent.free(),
		"fault": break_down,
		"bad noise": refuse.bind(bad),
	}
	var noisy = KnackSettings.new()
	noisy.action_noise = 1.0
	for way in means:
		var terms = {"decision_period": 50, "trained_policy": KnackTrainer.get_policy()}
		var agent = scriptless(nodes, terms.merged({"settings": noisy}))
		await ticks(5)
		check(ARROWS.any(Input.is_action_pressed) and body.velocity and body.calls.back(), way)
		means[way].call(agent)
		await ticks(2)
		check(not (ARROWS.any(Input.is_action_pressed) or body.velocity or body.calls.back()), way)
		if is_instance_valid(agent):
			agent.free()


func test_a_scripts_reset_moves_a_rigid_body():
	var ball = attach(self, RigidBody2D, {"gravity_scale": 0.0})
	var agent = probe({"max_episode_steps": 2, "decision_period": 4})
	agent.observation = func(_agent): return [ball.position.x]
	agent.on_act = func(_agent): ball.linear_velocity.x = 60.0
	agent.on_reset = func(_agent):
		ball.position.x = 1.0
		ball.linear_velocity.x = 0.0
	await until(func(): return agent.episodes.size() == 3)
	check(agent.observations[2][0] > 5.0)
	check_equal([agent.observations[3], agent.observations[6]], [[1.0], [1.0]])
