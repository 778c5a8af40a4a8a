extends "res://support/case.gd"


## A team under this node, with manual agents under it.
func team(team_name, members, properties = {}):
	var node = KnackTeam.new()
	node.name = team_name
	for key in properties:
		node.set(key, properties[key])
	add_child(node)
	node.set_meta("results", [])
	node.match_ended.connect(node.get_meta("results").append)
	for _member in members:
		probe({}, node)
	return node


func results(teams):
	return teams.map(func(it): return it.get_meta("results"))


func resets(agent):
	return agent.history.filter(func(it): return it.ends_with("reset"))


func summary(agent):
	return agent.episodes.map(func(it): return [it["return"], it.success, it.truncated])


func test_a_member_that_is_out_waits_and_shares_in_the_win():
	var teams = [team("Blue", 2), team("Red", 1, {"win_reward": 3.0})]
	var fallen = teams[0].get_child(0)
	var survivor = teams[0].get_child(1)
	var rival = teams[1].get_child(0)
	await ticks(4)
	fallen.end_episode(false)
	var decisions = fallen.actions.size()
	await ticks(4)
	fallen.add_reward(100.0)
	survivor.add_reward(4.0)
	teams[0].add_reward(0.25)
	await ticks(4)
	check_equal([fallen.actions.size(), fallen.episodes, resets(fallen).size()], [decisions, [], 1])
	survivor.end_episode(true)
	await ticks(5)
	check_equal(results(teams), [[1], [-1]])
	check_equal(summary(fallen), [[3.25, true, false]])
	check_equal(fallen.episodes[0].channels, {"match": 1.0, "task": 2.0, "team": 0.25})
	check_equal(summary(survivor), summary(fallen))
	check_equal(summary(rival), [[-3.0, false, false]])
	check_equal([resets(fallen), resets(survivor).size()], [resets(rival), 2])


func test_with_no_shared_reward_each_plays_for_itself():
	var teams = [team("Blue", 2, {"shared_reward": 0.0}), team("Red", 1)]
	await ticks(4)
	teams[0].get_child(0).end_episode(false)
	await ticks(4)
	teams[0].get_child(1).add_reward(4.0)
	teams[0].win()
	await ticks(5)
	check_equal(summary(teams[0].get_child(0)), [[-1.0, true, false]])
	check_equal(summary(teams[0].get_child(1)), [[5.0, true, false]])


func test_the_last_team_standing_wins_however_the_others_went_out():
	var teams = [team("Ended", 1), team("Freed", 1), team("Disabled", 1), team("Last", 1)]
	await ticks(4)
	teams[0].get_child(0).end_episode(false)
	teams[1].get_child(0).free()
	await ticks(4)
	check_equal(results(teams), [[], [], [], []])
	teams[2].get_child(0).process_mode = PROCESS_MODE_DISABLED
	await ticks(4)
	check_equal(results(teams), [[-1], [-1], [-1], [1]])
	check_equal(summary(teams[3].get_child(0)), [[1.0, true, false]])


func test_a_time_limit_and_a_double_fall_are_draws_unless_the_return_decides():
	var teams = [team("Blue", 1), team("Red", 1)]
	var blue = teams[0].get_child(0)
	var red = teams[1].get_child(0)
	var endings = [
		blue.truncate_episode,
		func(): [blue, red].map(func(it): it.end_episode(false)),
		teams[1].end_in_draw,
	]
	for by_return in [false, true]:
		teams[0].wins_by_return = by_return
		blue.truncate_episode()
		await ticks(5)
		results(teams).map(func(it): it.clear())
		red.episodes.clear()
		for end in endings:
			red.add_reward(0.5)
			end.call()
			await ticks(5)
		check_equal(results(teams)[1], [1, 1, 0] if by_return else [0, 0, 0])
		check_equal(summary(red)[0], [1.5, true, false] if by_return else [0.5, false, true])


func test_two_claims_of_a_win_are_a_draw_with_a_warning():
	var teams = [team("Blue", 1), team("Red", 1)]
	await ticks(4)
	expect('the teams "Blue" and "Red" both claim a win')
	teams.map(func(it): it.get_child(0).end_episode(true))
	await ticks(4)
	check_equal(results(teams), [[0], [0]])
	check_equal(summary(teams[0].get_child(0)), [[0.0, false, false]])


func test_a_win_that_is_called_a_tick_late_changes_nothing():
	var teams = [team("Blue", 1), team("Red", 1)]
	await ticks(4)
	teams[0].win()
	await ticks(1)
	teams[1].win()
	await ticks(6)
	check_equal(results(teams), [[1], [-1]])


func test_members_are_found_by_path_and_may_be_spawned_later():
	var squad = Node.new()
	squad.name = "Squad"
	add_child(squad)
	var first = probe({}, squad)
	var teams = [team("Blue", 0, {"members": [^"../Squad"]}), team("Red", 1)]
	await ticks(4)
	var second = probe({}, squad)
	await ticks(4)
	first.end_episode(false)
	await ticks(4)
	check_equal(results(teams), [[], []])
	second.end_episode(false)
	await ticks(4)
	check_equal(results(teams), [[-1], [1]])


func test_a_team_that_is_set_up_wrongly_says_how():
	var cases = {
		"It has no rival": {},
		"shared_reward must be from 0 to 1, not 2": {"shared_reward": 2.0},
		'There is no member at "../Nobody"': {"members": [^"../Nobody"]},
	}
	for message in cases:
		expect(message)
		var wrong = team("Wrong%d" % message.length(), 1, cases[message])
		await ticks(3)
		check_equal(results([wrong]), [[]])
		wrong.free()
