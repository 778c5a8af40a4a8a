extends Node
## Two players take one to three of six stones in turn. Whoever takes the last one wins.

var stones = 0
var turn = 0


class Player:
	extends RLAgent

	func _action_space():
		return {"take": discrete(3)}

	func _observe():
		return range(7).map(func(count): return count == get_parent().stones)

	func _action_mask():
		return {"take": [1, 2, 3].map(func(count): return count <= get_parent().stones)}

	func _act(action):
		get_parent().take(self, action.take + 1)

	func _reset():
		if get_index() == 0:
			get_parent().stones = 6
			get_parent().turn = 0
			request_decision()


func _ready():
	for behavior in ["first", "second"]:
		var player = Player.new()
		player.behavior = behavior
		player.decision_period = 0
		add_child(player)


func take(player, count):
	assert(player.get_index() == turn and count <= stones)
	stones -= count
	turn = 1 - turn
	if stones > 0:
		get_child(turn).request_decision()
		return
	for each in get_children():
		each.add_reward(1.0 if each == player else -1.0)
		each.end_episode(each == player)
