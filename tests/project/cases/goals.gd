extends "res://support/case.gd"


class Line:
	extends HerGoalEnv

	var achieved = 0.0
	var desired = 3.0

	func _achieved_goal():
		return achieved

	func _desired_goal():
		return desired


class AtLeast:
	extends Line

	func _is_goal_reached(has, wants):
		return has[0] >= wants[0]


## An agent that advances by one at each decision.
func walker(goal, properties = {}):
	var agent = probe(properties)
	agent.on_act = func(_agent): goal.achieved += 1.0
	agent.on_reset = func(_agent): goal.achieved = 0.0
	agent.add_child(goal)
	return agent


func first_episode(agent):
	var info = await agent.episode_ended
	return [info["return"], info.length, info.success, info.truncated]


func test_reaching_the_goal_pays_nothing_and_ends_the_episode():
	var agent = walker(Line.new(), {"max_episode_steps": 3})
	check_equal(await first_episode(agent), [-2.0, 3, true, false])
	check_equal(agent.episodes[0].channels, {"goal": -2.0})


func test_without_end_on_success_the_last_step_is_judged():
	for limit in [3, 5]:
		var goal = Line.new()
		goal.end_on_success = false
		var agent = walker(goal, {"max_episode_steps": limit})
		check_equal(await first_episode(agent), [1.0 - limit, limit, limit == 3, true])


func test_a_failure_wins_over_the_goal():
	var goal = Line.new()
	var agent = walker(goal)
	agent.on_tick = func(it):
		if goal.achieved == 3.0:
			it.end_episode(false)
	check_equal(await first_episode(agent), [-2.0, 3, false, false])


func test_a_scripted_rule_gets_the_achieved_goal_first():
	var goal = AtLeast.new()
	var agent = walker(goal, {"max_episode_steps": 4})
	agent.on_act = func(_agent): goal.achieved = 5.0
	check_equal(await first_episode(agent), [0.0, 1, true, false])


func test_the_goal_can_change_in_mid_episode():
	var goal = Line.new()
	goal.end_on_success = false
	var agent = walker(goal, {"max_episode_steps": 6})
	agent.on_tick = func(_agent):
		if goal.achieved == goal.desired:
			goal.desired += 3.0
	check_equal(await first_episode(agent), [-4.0, 6, true, true])


func test_picked_nodes_are_measured_in_their_arena():
	var arena = Node3D.new()
	arena.transform = Transform3D(Basis(Vector3.UP, PI / 2), Vector3(50, 0, 0))
	add_child(arena)
	var goal = HerGoalEnv.new()
	goal.achieved_goal_node = Node3D.new()
	goal.desired_goal_node = Node3D.new()
	goal.desired_goal_node.position = Vector3(2, 0, 7)
	goal.goal_weights = [1, 1, 0]
	arena.add_child(goal.achieved_goal_node)
	arena.add_child(goal.desired_goal_node)
	var agent = probe({"max_episode_steps": 5}, arena)
	agent.on_act = func(_agent): goal.achieved_goal_node.position.x += 1.0
	agent.add_child(goal)
	check_equal(await first_episode(agent), [-1.0, 2, true, false])


func test_a_freed_goal_stops_only_its_agent():
	var goal = Line.new()
	goal.name = "Goal"
	var agent = walker(goal)
	var other = probe()
	await ticks(2)
	agent.on_act = func(_agent): pass
	expect('its HerGoalEnv "Goal" was freed')
	goal.free()
	await ticks(5)
	check_equal([agent.actions.size(), other.actions.size()], [1, 6])
