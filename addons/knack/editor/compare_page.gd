@tool
extends "page.gd"
## The comparison, under a question that is edited in place.

const Comparison := preload("../viewer/comparison.gd")

var _question := LineEdit.new()
var _comparison := Comparison.new()


func _init() -> void:
	_question.name = "Question"
	_question.tooltip_text = "What you are judging; click to change it. It is stored with each label."
	_question.flat = true
	_question.alignment = HORIZONTAL_ALIGNMENT_CENTER
	_question.select_all_on_focus = true
	_question.size_flags_horizontal = SIZE_EXPAND_FILL
	_question.text_changed.connect(func(text: String) -> void: workspace.question = text)
	_question.editing_toggled.connect(_on_editing_toggled, CONNECT_DEFERRED)
	tools.add_child(_question)
	add_child(_comparison)


func _ready() -> void:
	workspace.opened.connect(func() -> void: _comparison.open(workspace.library))
	workspace.changed.connect(_catch_up)
	_comparison.label_added.connect(workspace.changed.emit.unbind(1), CONNECT_DEFERRED)


func _notification(what: int) -> void:
	if what == NOTIFICATION_THEME_CHANGED:
		_question.add_theme_font_override("font", get_theme_font("bold", "EditorFonts"))


func take_keyboard() -> void:
	_comparison.grab_focus()


func _catch_up() -> void:
	_comparison.question = workspace.question
	if not _question.is_editing():
		_question.text = workspace.question
	_comparison.catch_up()


func _on_editing_toggled(is_editing: bool) -> void:
	if not is_editing:
		_catch_up()
		if _question.has_focus():
			take_keyboard()
