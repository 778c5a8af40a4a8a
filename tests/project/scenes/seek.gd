extends Node2D
## Points that seek a goal on a plane, each in an arena that lies elsewhere and is turned.


class Seeker:
	extends RLAgent

	var variant = ""
	var point = Node2D.new()
	var marker = Node2D.new()

	func _action_space():
		return {"move": continuous(2)}

	func _observe():
		return [marker.position] if variant == "leak" else []

	func _manual_action():
		return {"move": (marker.position - point.position) / 20.0}

	func _act(action):
		point.position += 20.0 * Vector2(action.move[0], action.move[1]).rotated(point.rotation)

	func _reset():
		point.position = Vector2(randf_range(-100, 100), randf_range(-100, 100))
		if variant.begins_with("own_frame"):
			point.rotation = randf() * TAU
			point.position.x += 5000 if variant.ends_with("far") else 0
		var distance = lerpf(10.0, 120.0, get_curriculum_difficulty())
		marker.position = point.position + Vector2.from_angle(randf() * TAU) * distance


class Scripted:
	extends HerGoalEnv

	func _is_goal_reached(achieved, desired):
		return absf(achieved[0] - desired[0]) < 5.0 and absf(achieved[1] - desired[1]) < 5.0


class Unequal:
	extends HerGoalEnv

	func _desired_goal():
		return Vector3.ZERO


func _ready():
	var variant = OS.get_environment("VARIANT")
	for index in 4:
		var arena = Node2D.new()
		arena.transform = Transform2D(index, Vector2(1000 * index, 0))
		var agent = Seeker.new()
		agent.name = "Agent"
		agent.variant = variant
		agent.decision_period = 1
		agent.max_episode_steps = 12
		var goal = {"scripted": Scripted, "unequal": Unequal}.get(variant, HerGoalEnv).new()
		goal.name = "Goal"
		goal.tolerance = {"zero": 0.0, "unlike": 5.0 + index}.get(variant, 5.0)
		goal.achieved_goal_node = agent.point
		goal.desired_goal_node = null if variant == "empty" else agent.marker
		if variant.begins_with("own_frame"):
			goal.add_child(KnackGoalFrame.new())
			goal.get_child(0).origin = agent.point
		agent.add_child(goal)
		for node in [agent.point, agent.marker, agent]:
			arena.add_child(node)
		add_child(arena)
		if variant == "freed":
			agent.set_meta("marker", agent.marker)
			agent.marker = Node2D.new()
			arena.add_child(agent.marker)
			agent.get_meta("marker").free()
