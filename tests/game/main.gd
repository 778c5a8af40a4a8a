extends Node

var actions = 0


func _ready():
	seed(3)
	if "live" in OS.get_cmdline_user_args():
		KnackTrainer.start({"steps": 600, "rollout_steps": 600})
		var summary = await KnackTrainer.training_stopped
		print("stopped ", summary.reason, " ", summary.steps)
		get_tree().quit()
	else:
		$Walker.acted.connect(_on_acted)


func _on_acted(action):
	print("action ", var_to_bytes(action).hex_encode())
	actions += 1
	if actions == 50:
		get_tree().quit()
