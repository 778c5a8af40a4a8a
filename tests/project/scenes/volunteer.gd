extends Node
## Eight teams of two. One of each is called on, and must give itself up at a cost before the
## other can win. VARIANT "selfish" shares no reward, and "freed" frees the one that is out.

var variant = OS.get_environment("VARIANT")


class Member:
	extends RLAgent

	var turns = 0

	func _action_space():
		return {"step_forward": discrete(2)}

	func _observe():
		return [is_called(), turns]

	func is_called():
		return get_parent().get_meta("called") == name

	func _act(action):
		turns += 1
		if turns == 1 and action.step_forward == 1:
			get_parent().set_meta("is_open", get_parent().get_meta("is_open") or is_called())
			add_reward(-0.2)
			end_episode(false)
			if get_parent().get_parent().get_parent().variant == "freed":
				queue_free()
		elif turns == 4:
			end_episode(get_parent().get_meta("is_open"))

	func _reset():
		turns = 0


func _enter_tree():
	for _arena in 8:
		var arena = Node.new()
		var team = KnackTeam.new()
		team.cooperative = true
		team.shared_reward = 0.0 if variant == "selfish" else 1.0
		team.match_ended.connect(func(_result): start(team))
		start(team)
		arena.add_child(team)
		add_child(arena)


func start(team):
	team.set_meta("called", ["First", "Second"].pick_random())
	team.set_meta("is_open", false)
	for member_name in ["First", "Second"]:
		if not team.has_node(member_name):
			var member = Member.new()
			member.name = member_name
			member.decision_period = 1
			team.add_child(member)
