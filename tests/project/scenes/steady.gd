extends Node
## Pays 1 for every decision, whatever it is.


class Earner:
	extends RLAgent

	var dies_at = 0
	var age = 0
	var decisions = 0

	func _action_space():
		return {"move": continuous(1)}

	func _observe():
		return [age if dies_at > 0 else 0]

	func _act(_action):
		add_reward(1.0)
		age += 1
		decisions += 1
		if decisions == 64:
			print("64 decisions")
		if age == dies_at:
			end_episode()

	func _reset():
		age = 0


func _ready():
	var variant = OS.get_environment("VARIANT")
	for limit in {"cut": [5], "uneven": [2, 50]}.get(variant, [0]):
		var earner = Earner.new()
		earner.max_episode_steps = limit
		earner.dies_at = 5 if variant == "dying" else 0
		add_child(earner)


func _exit_tree():
	print("A game may print as it closes.")
