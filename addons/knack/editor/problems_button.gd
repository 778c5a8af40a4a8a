@tool
extends Button
## Counts the library's problems, if it has any, and lists them when pressed.

var _dialog := AcceptDialog.new()
var _list := RichTextLabel.new()


func _init() -> void:
	name = "Problems"
	tooltip_text = "The library has problems. Click to see them."
	theme_type_variation = "FlatButton"
	focus_mode = FOCUS_NONE
	_list.name = "ProblemList"
	_list.selection_enabled = true
	_list.context_menu_enabled = true
	_dialog.title = "Problems in the Library"
	_dialog.add_child(_list)
	add_child(_dialog)
	hide()


func _pressed() -> void:
	_dialog.popup_centered_clamped(Vector2(640, 280) * get_theme_default_base_scale())


func show_problems(problems: PackedStringArray) -> void:
	visible = not problems.is_empty()
	text = str(problems.size())
	icon = get_theme_icon("StatusWarning", "EditorIcons")
	_list.text = "\n\n".join(problems)
