extends Node2D
## Walk along a line to the flag at 8. Each variant spoils the reward or the scene in one way.

const FLAG = 8.0


class Walker:
	extends RLAgent

	var variant = OS.get_environment("VARIANT")
	var x = 0.0
	var start = 0.0

	func _action_space():
		return {"move": discrete(3) if variant == "idling_in_the_middle" else continuous(1)}

	func _observe():
		return {"x": x, "ray": 1.0 if variant == "constant_observation" else FLAG - x}

	func _manual_action():
		return {"move": [1.0]}

	func _reset():
		start = randf_range(-2.0, 2.0)
		x = start
		get_parent().position.x = 20.0 * x

	func _act(action):
		var before = x
		var step = action.move - 1.0 if action.move is int else action.move[0]
		x = clampf(x + step, -10.0, 5.0 if variant == "walled" else 10.0)
		get_parent().position.x = 20.0 * x
		if variant in ["lenient", "walled", "claims", "ruled"]:
			return
		pay_for_step(before, step)
		if x >= FLAG:
			var prize = {"unpaid": 0.0, "start_only": 0.0, "wrong_sign": -1.0}.get(variant, 1.0)
			if prize != 0.0:
				add_reward(prize, "flag")
			end_episode(true)
		elif x <= -3.0 and variant == "ending_pays":
			end_episode()

	func pay_for_step(before, step):
		match variant:
			"start_only":
				add_reward(start if before == start and start != 0.0 else 0.0)
				start = 0.0
			"idling_wins", "idling_in_the_middle":
				add_reward(-0.3 * absf(step), "effort")
			"ending_pays":
				add_reward(-0.2, "time")
			"farmable":
				add_reward(0.3 if before < 1.0 and x >= 1.0 else 0.0, "checkpoint")
			"drowned":
				add_reward(-2.0 if x < -1.0 else 0.0, "mud")
			"healthy":
				add_reward(0.05 * (x - before), "progress")
				add_reward(-0.005, "time")


func _ready():
	for index in 16:
		var arena = Node2D.new()
		arena.position = Vector2(250, 20 + 30 * index)
		arena.add_child(square(Color.GOLD, Vector2(20.0 * FLAG, 0)))
		arena.add_child(square(Color.SKY_BLUE, Vector2.ZERO))
		var walker = Walker.new()
		walker.decision_period = 1
		walker.max_episode_steps = 40
		arena.get_child(1).add_child(walker)
		add_nodes(walker, arena.get_child(0))
		add_child(arena)


func square(color, spot):
	var shape = Polygon2D.new()
	shape.polygon = [Vector2(-8, -8), Vector2(8, -8), Vector2(8, 8), Vector2(-8, 8)]
	shape.color = color
	shape.position = spot
	return shape


func add_nodes(walker, flag):
	var verifier = {"name": "Flag", "source": walker, "condition": "x >= 8"}
	match walker.variant:
		"lenient":
			attach(walker, KnackVerifier, verifier.merged({"condition": "x < 8"}, true))
		"walled":
			attach(walker, KnackVerifier, verifier)
			attach(walker, KnackApproachReward, {"name": "Approach", "target": flag})
		"claims":
			verifier.condition = "x >= 1"
			verifier.verifies = KnackVerifier.WHEN_AGENT_SAYS_DONE
			attach(walker, KnackVerifier, verifier)
		"ruled":
			verifier.verifies = KnackVerifier.AS_SOON_AS_IT_HOLDS
			attach(walker, KnackVerifier, verifier)
			attach(walker, KnackApproachReward, {"name": "Approach", "target": flag})
			var rule = {"name": "Mud", "source": walker, "condition": "x < -1", "penalty": 1000.0}
			attach(walker, KnackRule, rule)
			var fading = Curve.new()
			fading.add_point(Vector2(0, 1))
			fading.add_point(Vector2(1, 0))
			var channel = {"channel": "approach", "weight": 2.0, "schedule": fading}
			channel.merge({"kind": KnackRewardChannel.KIND_PROGRESS, "schedule_steps": 8192})
			attach(walker, KnackRewardChannel, channel)


func attach(walker, type, properties):
	var node = type.new()
	for key in properties:
		node.set(key, properties[key])
	walker.add_child(node)
