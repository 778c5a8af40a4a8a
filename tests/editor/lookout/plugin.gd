@tool
extends EditorPlugin


func _ready() -> void:
	add_child(preload("lookout.gd").new())
