@tool
extends PanelContainer
## What a PreferenceViewer shows: the question, who answers, and the comparison.

const Comparison := preload("comparison.gd")
const Look := preload("look.gd")
const Wording := preload("wording.gd")
const REFRESH_SECONDS := 1.0
const BACKDROP := Color("3b414d")

var library_path := "":
	set(value):
		library_path = value
		_library = null
		_wake.call_deferred()

var question := "":
	set(value):
		question = value
		_question.text = value
		_comparison.question = value

var _library: KnackLibrary
var _margins := MarginContainer.new()
var _column := VBoxContainer.new()
var _question := Label.new()
var _person := LineEdit.new()
var _problems: Label
var _comparison := Comparison.new()
var _refresh_timer := Timer.new()


func _init() -> void:
	name = "Viewer"
	# Games ask from their pause menus.
	process_mode = PROCESS_MODE_ALWAYS
	_question.name = "Question"
	_question.theme_type_variation = "HeaderMedium"
	_question.horizontal_alignment = HORIZONTAL_ALIGNMENT_CENTER
	_question.autowrap_mode = TextServer.AUTOWRAP_WORD_SMART
	_question.max_lines_visible = 3
	_comparison.label_added.connect(_announce)
	_refresh_timer.wait_time = REFRESH_SECONDS
	_refresh_timer.ignore_time_scale = true
	_refresh_timer.timeout.connect(_refresh)
	_column.add_child(_make_header())
	_column.add_child(_comparison)
	_margins.add_child(_column)
	_margins.draw.connect(_draw_backdrop)
	add_child(_margins)
	add_child(_refresh_timer)
	set_anchors_preset(PRESET_FULL_RECT)


func _notification(what: int) -> void:
	match what:
		NOTIFICATION_THEME_CHANGED:
			_apply_theme()
		NOTIFICATION_VISIBILITY_CHANGED:
			_wake.call_deferred()


func _unhandled_key_input(event: InputEvent) -> void:
	if Engine.is_editor_hint() or not is_visible_in_tree():
		return
	if get_viewport().gui_get_focus_owner() == null and _comparison.handle_key(event):
		_comparison.offer_keyboard()
		get_viewport().set_input_as_handled()


func _make_header() -> Control:
	var header := HBoxContainer.new()
	_problems = Look.add_line(header, "Problems")
	_question.size_flags_horizontal = SIZE_EXPAND_FILL
	_question.size_flags_stretch_ratio = 5.0
	header.add_child(_question)
	_person.name = "Person"
	_person.placeholder_text = "Your name"
	_person.tooltip_text = "The name on your labels"
	_person.flat = true
	_person.alignment = HORIZONTAL_ALIGNMENT_RIGHT
	_person.select_all_on_focus = true
	_person.size_flags_horizontal = SIZE_EXPAND_FILL
	_person.size_flags_vertical = SIZE_SHRINK_CENTER
	_person.editing_toggled.connect(_on_person_editing_toggled, CONNECT_DEFERRED)
	header.add_child(_person)
	return header


func _apply_theme() -> void:
	for side: String in ["left", "top", "right", "bottom"]:
		_margins.add_theme_constant_override("margin_" + side, Look.scaled(self, 12))
	for box: Control in [_column, _comparison]:
		box.add_theme_constant_override("separation", Look.scaled(self, 8))
	_problems.add_theme_color_override("font_color", Look.color(self, "warning_color"))


## The default theme's panel has the very color of its buttons, and lets the game show through.
func _draw_backdrop() -> void:
	var default_panel := ThemeDB.get_default_theme().get_stylebox("panel", "PanelContainer")
	if get_theme_stylebox("panel") == default_panel:
		_margins.draw_rect(Rect2(Vector2.ZERO, _margins.size), BACKDROP)


## In a scene that is being edited the viewer is only a picture of itself.
func _is_being_edited() -> bool:
	return Engine.is_editor_hint() and (is_part_of_edited_scene() or get_viewport() is SubViewport)


func _wake() -> void:
	if not is_visible_in_tree() or _is_being_edited():
		_refresh_timer.stop()
		return
	if _library == null:
		_library = KnackLibrary.open(library_path)
		_take_name()
		_comparison.open(_library)
	_refresh()
	_refresh_timer.start()
	_comparison.offer_keyboard()


func _refresh() -> void:
	if _library == null:
		return
	if _library.refresh():
		_comparison.catch_up()
	var problems := _library.get_problems()
	_problems.text = "" if problems.is_empty() else Wording.counted(problems.size(), "problem")
	_problems.tooltip_text = "\n".join(problems.slice(0, 10))


func _take_name() -> void:
	if not _person.text.strip_edges().is_empty():
		_library.person = _person.text.strip_edges()
	_person.text = _library.person


func _on_person_editing_toggled(is_editing: bool) -> void:
	if is_editing or _library == null:
		return
	_take_name()
	_comparison.catch_up()
	if _person.has_focus():
		_comparison.grab_focus()


func _announce(label: Dictionary) -> void:
	get_parent().emit_signal("label_added", label)
