extends Node
## Two of four arenas restart the level at each third decision, in the same tick. The others play
## episodes of ten decisions. Each episode is printed with its arena, length and success.

var agent
var variant = OS.get_environment("VARIANT")

@onready var arena = get_viewport().name


func _ready():
	agent = preload("res://support/probe.gd").new()
	agent.max_episode_steps = 10
	agent.episode_ended.connect(report)
	agent.on_act = func(_agent):
		if arena in ["Arena2", "Arena3"] and agent.actions.size() == 3:
			restart()
	add_child(agent)


func report(episode):
	if KnackTrainer.is_training():
		print("ended %s %d %s" % [arena, episode.length, episode.success])


func restart():
	match variant:
		"ended":
			agent.end_episode(true)
			get_tree().reload_current_scene.call_deferred()
		"unended":
			get_tree().reload_current_scene()
		"same_file":
			agent.end_episode(true)
			get_tree().change_scene_to_file(scene_file_path)
		"untraceable":
			get_tree().reload_current_scene.call_deferred()
		"other_file":
			get_tree().change_scene_to_file("res://scenes/tiled.tscn")
		"shared":
			get_tree().current_scene.add_child(Area2D.new())
			get_tree().root.add_child(Area3D.new())
			get_tree().paused = true
			get_tree().paused = false
