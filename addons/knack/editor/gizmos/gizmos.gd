@tool
extends Node
## Draws a sensor while it or its agent is selected, and the tolerance of a HerGoalEnv while it or
## its desired goal's node is.

const SensorLines := preload("../../overlay/sensor_lines.gd")
const ToleranceGizmo := preload("tolerance_gizmo.gd")


func _ready() -> void:
	EditorInterface.get_selection().selection_changed.connect(_on_selection_changed)


func _on_selection_changed() -> void:
	for gizmo in get_children():
		gizmo.queue_free()
	var selected := EditorInterface.get_selection().get_selected_nodes()
	var scene := EditorInterface.get_edited_scene_root()
	if scene == null or selected.is_empty():
		return
	for goal_env in scene.find_children("*", "HerGoalEnv"):
		if goal_env in selected or goal_env.get("desired_goal_node") in selected:
			add_child(ToleranceGizmo.new(goal_env))
	for node in selected:
		var under: Array = node.find_children("*") if node is RLAgent else []
		for sensor: Node in ([node] + under).filter(SensorLines.is_sensor):
			add_child(SensorLines.new(sensor))
