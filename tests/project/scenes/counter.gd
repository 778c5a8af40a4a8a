extends Node
## Two agents for `serve`, which see their episode and their step, and earn what they are told to.
## One ends its episodes after two decisions, and the other is cut after three.


class Counter:
	extends RLAgent

	var episode = -1
	var step = 0
	var last_step = 0

	func _action_space():
		return {"pay": continuous(1), "bonus": discrete(3)}

	func _observe():
		return [step, episode]

	func _act(action):
		step += 1
		add_reward(action.pay[0] + 10 * action.bonus)
		if step == last_step:
			end_episode(true)

	func _reset():
		episode += 1
		step = 0

	func introduce():
		return {"last_step": last_step}


func _ready():
	for index in 2:
		var counter = Counter.new()
		counter.last_step = 2 - 2 * index
		counter.max_episode_steps = 3
		counter.decision_period = int(OS.get_environment("VARIANT")) + 1
		add_child(counter)
