extends Node
## Four walkers whose episodes take 20 decisions. VARIANT says what they are paid for.


class Walker:
	extends RLAgent

	static var decisions = 0
	var variant = OS.get_environment("VARIANT")
	var place = 0.0
	var last_step = 0
	var age = 0

	func _init():
		decision_period = 1
		max_episode_steps = 20

	func _action_space():
		return {"step": discrete(3)}

	func _observe():
		return {
			"place": 0.0 if variant == "blind" else place,
			"health": [100, signf(place) * float(variant != "blind")]
		}

	func _reset():
		place = randf_range(-1.0, 1.0)
		age = 0

	func _act(action):
		decisions += 1
		place += 0.2 * (action.step - 1)
		# It cannot see its last step, so only chance makes it take another.
		add_reward(float(action.step != last_step) if variant == "blind" else -absf(place))
		last_step = action.step
		if variant == "bonus":
			add_reward(2.0)

	func _physics_process(_delta):
		age += 1
		if variant == "stunned":
			# It starts frozen, and ends so.
			control_mode = CONTROL_AUTO if age in range(4, 8) + range(12, 16) else CONTROL_MANUAL
			add_reward(1.0, "alive")

	func _manual_action():
		return {"step": 1}


func _ready():
	for _index in 4:
		add_child(Walker.new())


func _exit_tree():
	print("decisions: ", Walker.decisions)
