extends Node
## What matters of the Sync of Godot RL Agents. Whatever Knack should have prevented is an error.

@export var control_mode := 1
@export var action_repeat := 8
@export var speed_up := 1.0
@export var onnx_model_path := ""
@export var deterministic_inference := true


func _ready():
	await get_parent().ready
	get_tree().paused = true
	_initialize()
	get_tree().create_timer(1.0).timeout.connect(get_tree().set_pause.bind(false))


func _initialize():
	Engine.physics_ticks_per_second = int(60 * speed_up)
	Engine.time_scale = speed_up
	seed(1)
	for agent in get_tree().get_nodes_in_group("AGENT"):
		agent.set_heuristic("human")
		var mode = agent.get("control_mode")
		if (mode and mode > 1) or (not mode and control_mode > 0):
			push_error("Sync would look for Python or .NET")


func _physics_process(_delta):
	push_error("Sync is still running")
