extends Node
## Eight arenas. In each match, two players see a mark three times, and the one whose aim was nearer
## wins. VARIANT changes who the players are.

const Controller = preload("takeover/rival.gd")
const Sync = preload("takeover/sync.gd")
const THROWS = 3

var variant = OS.get_environment("VARIANT")


class Player:
	extends RLAgent

	var mark = 0.0
	var miss = 0.0
	var throws = 0
	var rival

	func _action_space():
		return {"aim": continuous(1)}

	func _observe():
		return [mark] if behavior != "seeker" else [mark, throws]

	func _act(action):
		miss += absf(action.aim[0] - mark)
		mark = randf_range(-0.8, 0.8)
		throws += 1
		if throws == THROWS and rival.throws == THROWS:
			for each in [self, rival]:
				each.end_episode(each.miss < each.rival.miss)

	func _reset():
		mark = randf_range(-0.8, 0.8)
		miss = 0.0
		throws = 0

	func _manual_action():
		return {"aim": [0.5 * mark]}


func _enter_tree():
	for _arena in 8:
		var arena = Node2D.new()
		var players = [make_player(0), make_player(1)]
		for side in 2:
			players[side].rival = players[1 - side]
			arena.add_child(players[side], true)
			if variant != "no_teams":
				arena.add_child(make_team(side, players[side]), true)
		add_child(arena, true)
	if variant == "controllers":
		add_child(Sync.new())


func make_player(side):
	if variant == "controllers":
		return Controller.new()
	var player = Player.new()
	player.decision_period = 1
	if variant == "unlike":
		player.behavior = ["hider", "seeker"][side]
	if variant == "fixed" and side == 1:
		player.control_mode = RLAgent.CONTROL_MANUAL
	return player


func make_team(side, player):
	var team = KnackTeam.new()
	team.name = ["Blue", "Red"][side]
	team.members = [NodePath("../" + player.name)]
	if variant == "empty" and side == 1:
		team.members = []
	if variant == "given" and side == 1:
		team.scripted_player = true
		team.frozen_players = [load(OS.get_environment("PWD").path_join("given.knack"))]
	return team
