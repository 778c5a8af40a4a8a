@tool
extends LineEdit
## The question over a comparison, which is edited in place.

const Comparison := preload("../viewer/comparison.gd")
const Workspace := preload("workspace.gd")

var _workspace: Workspace
var _comparison: Comparison


func _init(workspace: Workspace, comparison: Comparison) -> void:
	_workspace = workspace
	_comparison = comparison
	name = "Question"
	tooltip_text = "What you are judging; click to change it. It is stored with each label."
	flat = true
	alignment = HORIZONTAL_ALIGNMENT_CENTER
	select_all_on_focus = true
	size_flags_horizontal = SIZE_EXPAND_FILL
	text_changed.connect(_on_text_changed)
	editing_toggled.connect(_on_editing_toggled, CONNECT_DEFERRED)
	visibility_changed.connect(_catch_up)
	workspace.changed.connect(_catch_up)


func _ready() -> void:
	var editor := EditorInterface.get_base_control()
	editor.theme_changed.connect(_embolden)
	_embolden()


func _embolden() -> void:
	add_theme_font_override("font", get_theme_font("bold", "EditorFonts"))


func _catch_up() -> void:
	_comparison.question = _workspace.question
	if not is_editing():
		text = _workspace.question


func _on_text_changed(question: String) -> void:
	_workspace.question = question
	_catch_up()


func _on_editing_toggled(has_begun: bool) -> void:
	if not has_begun:
		_catch_up()
		if has_focus() and _comparison.is_visible_in_tree():
			_comparison.grab_focus()
