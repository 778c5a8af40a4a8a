extends Node2D
## Each episode succeeds unless its mean move goes too far right. So a taste for moving right
## conflicts with the task. The dot is drawn at the move, which the agent does not observe.

const STEPS = 8
const LIMIT = 0.5


class Walker:
	extends RLAgent

	var age = 0
	var sum = 0.0
	var weather = 0.0

	func _action_space():
		return {"move": continuous(1)}

	func _observe():
		return {"weather": weather}

	func _act(action):
		get_parent().position.x = 100.0 * action.move[0]
		sum += action.move[0]
		age += 1
		if age == STEPS:
			add_reward(float(sum / STEPS < LIMIT))
			end_episode(sum / STEPS < LIMIT)

	func _reset():
		get_parent().position.x = 0.0
		age = 0
		sum = 0.0
		weather = randf()


func _ready():
	for index in 8:
		var dot = Node2D.new()
		var walker = Walker.new()
		walker.decision_period = 16 if OS.get_environment("VARIANT") == "slow" else 1
		if OS.get_environment("VARIANT") == "plain":
			var gameplay = KnackGameplay.new()
			gameplay.style = 0.0
			walker.add_child(gameplay)
		dot.add_child(walker)
		add_child(dot)
