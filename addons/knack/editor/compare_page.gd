@tool
extends "page.gd"
## The comparison, under a question that is edited in place.

const Comparison := preload("../viewer/comparison.gd")
const QuestionField := preload("question_field.gd")

var _comparison := Comparison.new()


func _init() -> void:
	add_child(_comparison)


func _ready() -> void:
	tools.add_child(QuestionField.new(workspace, _comparison))
	workspace.opened.connect(func() -> void: _comparison.open(workspace.library))
	workspace.changed.connect(_comparison.catch_up)
	_comparison.label_added.connect(workspace.changed.emit.unbind(1), CONNECT_DEFERRED)


func take_keyboard() -> void:
	_comparison.grab_focus()
