@tool
extends CanvasLayer
## The band that names an example and its task.

@export var title := ""
@export var task := ""


func _ready() -> void:
	$Row/Title.text = title
	$Row/Task.text = task
