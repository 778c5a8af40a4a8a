extends Node
## Two agents with the fault that VARIANT names. Faults in hooks begin after 200 steps.

var fault = OS.get_environment("VARIANT")


class Incomplete:
	extends RLAgent

	var fault = ""
	var decisions = 0
	var velocity_size = 2
	var nothing = null

	func suffers(from):
		return fault == from and decisions >= 100

	func _action_space():
		return {"weapon": 2 if fault == "bad_space" else discrete(2)}

	func _observe():
		var velocity = range(velocity_size)
		if suffers("error_in_observe"):
			nothing.missing()
		if suffers("size"):
			velocity.append(0.0)
		if suffers("cycle"):
			velocity = [0.0]
			for _level in 100:
				velocity = [velocity]
		velocity[0] = "fast" if suffers("text") else velocity[0]
		if suffers("nan"):
			velocity[1] = NAN
		return {"velocity": velocity, "extra": 1} if suffers("new_part") else {"velocity": velocity}

	func _action_mask():
		if suffers("misspelt_mask"):
			return {"wepon": [true, true]}
		return {"weapon": [true] if suffers("short_mask") else [not suffers("all_masked"), false]}


class Complete:
	extends Incomplete

	func _act(_action):
		decisions += 1
		add_reward(NAN if suffers("nan_reward") else 1.0, "style")
		if suffers("error_in_act"):
			nothing.missing()
		if suffers("quits"):
			get_tree().quit()


func _ready():
	if fault == "no_agent":
		return
	for index in 2:
		add_child(make_agent(index == 1), true)


func _physics_process(_delta):
	if fault == "endless_errors" or (fault == "stray_error" and Engine.get_physics_frames() == 5):
		get_child(0).nothing.missing()


func make_agent(is_second):
	var agent = {"no_script": RLAgent, "no_act": Incomplete}.get(fault, Complete).new()
	agent.name = "Agent"
	agent.set("fault", fault)
	agent.decision_period = 0 if fault == "never_asks" else 1
	agent.max_episode_steps = 10
	agent.settings = KnackSettings.new()
	match [fault, is_second]:
		["other_size", true]:
			agent.velocity_size = 3
		["other_period", true]:
			agent.decision_period = 2
		["other_settings", true]:
			agent.settings.gamma = 0.5
		["misspelt_behavior", true]:
			agent.behavior = "defualt"
		["bad_setting", _]:
			agent.settings.gamma = 7.0
		["no_name", _]:
			agent.behavior = ""
		["all_manual", _]:
			agent.control_mode = RLAgent.CONTROL_MANUAL
	return agent
