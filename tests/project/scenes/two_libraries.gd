extends Node
## Three agents with a recorder each: two share a behavior, and two share a library.

const Steady = preload("steady.gd")


func _ready():
	for terms in [["default", "left"], ["default", "right"], ["other", "right"]]:
		var agent = Steady.Earner.new()
		agent.behavior = terms[0]
		var recorder = TrajectoryRecorder.new()
		recorder.library = OS.get_environment("PWD").path_join(terms[1])
		recorder.clip_steps = 4
		recorder.steps_between_clips = 300
		agent.add_child(recorder)
		add_child(agent)
