extends "aim.gd"
## The scene `aim`, with what VARIANT names besides.


func _physics_process(delta):
	assert(is_equal_approx(delta, 1.0 / 60.0))
	match [OS.get_environment("VARIANT"), Engine.get_physics_frames()]:
		["pause", 100], ["pause", 900]:
			process_mode = PROCESS_MODE_ALWAYS
			for agent in find_children("*", "RLAgent", true, false):
				agent.process_mode = PROCESS_MODE_PAUSABLE
			get_tree().paused = not get_tree().paused
		["change", 300]:
			get_tree().change_scene_to_file("res://scenes/aim.tscn")
		["worker_fault", 50], ["worker_fault", 51] when "work" in OS.get_cmdline_user_args():
			get_child(0).add_reward(NAN)
		["worker_crash", 1] when "work" in OS.get_cmdline_user_args():
			OS.kill(OS.get_process_id())
