extends PanelContainer
## The interface of KnackOverlay, which is its grandparent.

const SensorLines := preload("sensor_lines.gd")
const MOST_VALUES := 6
const MOST_ROWS := 10
const PICTURE_SIZE := Vector2(160, 160)
const HEADING_COLOR := Color("e8a33d")

var _agent: Node
var _table := GridContainer.new()
var _pictures := HBoxContainer.new()
var _lines := Node.new()
var _cells_used := 0

@onready var _overlay: KnackOverlay = get_parent().get_parent()


func _init() -> void:
	name = "Overlay"
	process_mode = PROCESS_MODE_ALWAYS
	mouse_filter = MOUSE_FILTER_IGNORE
	auto_translate_mode = AUTO_TRANSLATE_MODE_DISABLED
	position = Vector2(8, 8)
	var backing := StyleBoxFlat.new()
	backing.bg_color = Color(0.08, 0.09, 0.11, 0.75)
	backing.set_content_margin_all(8)
	backing.set_corner_radius_all(4)
	add_theme_stylebox_override("panel", backing)
	_table.columns = 2
	_table.mouse_filter = MOUSE_FILTER_IGNORE
	_table.add_theme_constant_override("h_separation", 12)
	_table.add_theme_constant_override("v_separation", 0)
	var column := VBoxContainer.new()
	column.mouse_filter = MOUSE_FILTER_IGNORE
	_pictures.mouse_filter = MOUSE_FILTER_IGNORE
	column.add_child(_table)
	column.add_child(_pictures)
	add_child(column)
	add_child(_lines)


func _process(_delta: float) -> void:
	var report := _overlay.get_report() if visible else {}
	_draw_sensors_of(report.get("agent"))
	_show_pictures(report.get("views", {}).values().filter(is_instance_of.bind(Image)))
	_cells_used = 0
	if report.is_empty():
		_add_row("No agent has decided yet", "", HEADING_COLOR)
	else:
		_add_section("Sees", report.observation.merged(report.views, true), "F3 hides this")
		_add_section("Does", report.action, "decision %d" % report.length)
		_add_section("Earns", report.channels, "last decision %+.3f" % report.reward)
	for index in range(_cells_used, _table.get_child_count()):
		_table.get_child(index).hide()


func _unhandled_key_input(event: InputEvent) -> void:
	if event is InputEventKey and event.pressed and not event.echo and event.keycode == KEY_F3:
		visible = not visible


func _draw_sensors_of(agent: Node) -> void:
	if is_same(agent, _agent):
		return
	_agent = agent
	for lines in _lines.get_children():
		lines.queue_free()
	if agent != null:
		for sensor: Node in agent.find_children("*", "", true, false).filter(SensorLines.is_sensor):
			_lines.add_child(SensorLines.new(sensor))


func _show_pictures(images: Array) -> void:
	_pictures.visible = not images.is_empty()
	while _pictures.get_child_count() < images.size():
		var added := TextureRect.new()
		added.custom_minimum_size = PICTURE_SIZE
		added.stretch_mode = TextureRect.STRETCH_KEEP_ASPECT_CENTERED
		added.texture_filter = TEXTURE_FILTER_NEAREST
		added.mouse_filter = MOUSE_FILTER_IGNORE
		_pictures.add_child(added)
	for index in _pictures.get_child_count():
		var is_used := index < images.size()
		var picture: TextureRect = _pictures.get_child(index)
		picture.texture = ImageTexture.create_from_image(images[index]) if is_used else null


func _add_section(heading: String, parts: Dictionary, remark: String) -> void:
	_add_row(heading, remark, HEADING_COLOR)
	for part: String in parts.keys().slice(0, MOST_ROWS):
		_add_row(part if part else "observation", _shown(parts[part]), Color.WHITE)
	if parts.size() > MOST_ROWS:
		_add_row("and %d more" % (parts.size() - MOST_ROWS), "", Color.WHITE)


func _shown(value: Variant) -> String:
	if value is Image:
		return "a picture of %d by %d" % [value.get_width(), value.get_height()]
	if value is Array:
		return "1 item" if value.size() == 1 else "%d items" % value.size()
	if value is not PackedFloat32Array:
		return str(value) if value is int else "%+.2f" % value
	var texts: PackedStringArray = []
	for number: float in value.slice(0, MOST_VALUES):
		texts.append("%+.2f" % number)
	return "  ".join(texts) + ("  (of %d)" % value.size() if value.size() > MOST_VALUES else "")


func _add_row(left: String, right: String, color: Color) -> void:
	for text: String in [left, right]:
		if _cells_used == _table.get_child_count():
			var label := Label.new()
			label.add_theme_font_size_override("font_size", 13)
			_table.add_child(label)
		var cell: Label = _table.get_child(_cells_used)
		cell.text = text
		cell.self_modulate = color
		cell.show()
		_cells_used += 1
