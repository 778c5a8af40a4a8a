extends Node
## Many agents in a game of luck. The wins come early, and 63% of episodes have one. With the
## variant `rigged` none has.


class Gambler:
	extends RLAgent

	var chance = 0.0 if OS.get_environment("VARIANT") == "rigged" else 0.01

	func _action_space():
		return {"pick": discrete(2)}

	func _observe():
		return [randf()]

	func _act(_action):
		if randf() < chance:
			end_episode(true)


func _ready():
	for _index in 200:
		var gambler = Gambler.new()
		gambler.decision_period = 1
		gambler.max_episode_steps = 100
		add_child(gambler)
