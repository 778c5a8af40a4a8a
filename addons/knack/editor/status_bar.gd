@tool
extends HBoxContainer
## A strip under the toolbar for the progress or the outcome of something that the person started.

signal stop_pressed

const Look := preload("../viewer/look.gd")
const NEWS_SECONDS := 6.0

var _icon := TextureRect.new()
var _message := Label.new()
var _progress := ProgressBar.new()
var _stop: Button
var _dismiss: Button
var _expiry := Timer.new()


func _init() -> void:
	name = "Status"
	_icon.stretch_mode = TextureRect.STRETCH_KEEP_CENTERED
	_message.name = "Message"
	_message.autowrap_mode = TextServer.AUTOWRAP_WORD_SMART
	_message.max_lines_visible = 3
	_message.mouse_filter = MOUSE_FILTER_PASS
	_message.size_flags_horizontal = SIZE_EXPAND_FILL
	_progress.max_value = 1.0
	_progress.show_percentage = false
	_progress.size_flags_horizontal = SIZE_EXPAND_FILL
	_progress.size_flags_vertical = SIZE_SHRINK_CENTER
	_expiry.one_shot = true
	_expiry.timeout.connect(hide)
	for child: Node in [_icon, _message, _progress, _expiry]:
		add_child(child)
	_stop = Look.add_flat_button(self, "Stop", "Stop, and keep what is done")
	_stop.text = "Stop"
	_stop.pressed.connect(stop_pressed.emit)
	_dismiss = Look.add_flat_button(self, "Dismiss", "Dismiss")
	_dismiss.pressed.connect(hide)
	hide()


func _notification(what: int) -> void:
	if what == NOTIFICATION_THEME_CHANGED:
		_stop.icon = get_theme_icon("Stop", "EditorIcons")
		_dismiss.icon = get_theme_icon("Close", "EditorIcons")
		_progress.custom_minimum_size.y = Look.scaled(self, 12)


func show_progress(message: String, share: float) -> void:
	_show(message, "Time", true)
	_progress.indeterminate = share <= 0.0
	_progress.editor_preview_indeterminate = share <= 0.0
	_progress.value = share


func show_success(message: String, stays := false) -> void:
	_show(message, "StatusSuccess", false)
	if not stays:
		_expiry.start(NEWS_SECONDS)


## These two stay until they are dismissed.
func show_warning(message: String) -> void:
	_show(message, "StatusWarning", false)


func show_failure(message: String) -> void:
	_show(message, "StatusError", false)


## Takes away an earlier outcome, but not progress.
func dismiss() -> void:
	if not _progress.visible:
		hide()


func _show(message: String, icon_name: String, is_working: bool) -> void:
	_expiry.stop()
	_icon.texture = get_theme_icon(icon_name, "EditorIcons")
	_message.text = message
	_message.tooltip_text = message
	_progress.visible = is_working
	_stop.visible = is_working
	_dismiss.visible = not is_working
	show()
