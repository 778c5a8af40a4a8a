@tool
extends Node
## Keeps a file up to date with the controls on screen, so that a test knows where to click and
## what a person could read. It only looks.

const INTERVAL_MSEC := 50

## Under Wine, the test's files are on drive Z.
var _path := ("Z:" if OS.has_feature("windows") else "") + OS.get_environment("KNACK_LOOKOUT")
var _reports := 0
var _reported_at := 0
var _repeated_keys := 0


func _ready() -> void:
	get_window().window_input.connect(_on_input)


func _on_input(event: InputEvent) -> void:
	_repeated_keys += int(event.is_echo())


func _process(_delta: float) -> void:
	if DisplayServer.get_name() == "headless":
		return
	if Time.get_ticks_msec() < _reported_at + INTERVAL_MSEC:
		return
	# The editor goes on drawing while it saves or imports, but it discards all input.
	var progress := get_tree().root.find_children("*", "ProgressDialog", false, false)
	if progress.any(func(dialog: Node) -> bool: return dialog.get("visible")):
		return
	var controls := []
	_collect(get_tree().root, "", controls)
	# A dialog shows even if the panel that owns it is closed.
	for window in get_tree().root.get_embedded_subwindows():
		_collect(window, "", controls)
	_reports += 1
	var report := {"number": _reports, "controls": controls, "repeated_keys": _repeated_keys}
	FileAccess.open(_path + ".new", FileAccess.WRITE).store_string(JSON.stringify(report))
	DirAccess.rename_absolute(_path + ".new", _path)
	_reported_at = Time.get_ticks_msec()


func _collect(node: Node, path: String, controls: Array) -> void:
	# Good news goes after some seconds, which on a busy machine can fall between two reports.
	if node is Control and node.name == "Status" and not node.visible and node.has_node("Message"):
		_collect(node.get_node("Message"), path + "/Status", controls)
	if node is SubViewport or ((node is Control or node is Window) and not node.visible):
		return
	path += "/" + (node.get_class() if node.name.begins_with("@") else str(node.name))
	if node is Control:
		controls.append(_describe(node, path, Rect2(Vector2.ZERO, node.size), _text_of(node)))
		controls.back().has_focus = node.has_focus()
	if node is TabBar:
		for tab: int in node.tab_count:
			var title: String = node.get_tab_title(tab)
			controls.append(_describe(node, path + "/Tab " + title, node.get_tab_rect(tab), title))
	for child in node.get_children(true):
		_collect(child, path, controls)


func _text_of(control: Control) -> String:
	if control is SpinBox:
		return control.suffix
	if control is Tree and control.get_root() != null:
		return ", ".join(control.get_root().get_children().map(_first_cell))
	return control.text if "text" in control else ""


func _first_cell(row: TreeItem) -> String:
	return row.get_text(0)


func _describe(control: Control, path: String, area: Rect2, text: String) -> Dictionary:
	var to_screen := control.get_screen_transform()
	if not Engine.is_editor_hint():
		to_screen = to_screen.translated(DisplayServer.window_get_position())
	var on_screen := Rect2i(to_screen * area)
	return {
		"path": path,
		"text": text,
		"area": [on_screen.position.x, on_screen.position.y, on_screen.size.x, on_screen.size.y],
		"is_disabled": control is BaseButton and control.disabled,
	}
