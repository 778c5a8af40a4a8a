@tool
extends Control
## One metric of several runs, against their steps.

const Look := preload("../../viewer/look.gd")
const LEAST_SIZE := Vector2(190, 120)

var _is_share := false
var _title := Label.new()
var _latest := Label.new()
## Each has `points` and `color`, and may have the `low` and `high` ends of its interval. The last
## is drawn on top.
var _lines: Array[Dictionary] = []
var _bounds := Rect2()


static func brief(value: float) -> String:
	for unit: Array in [[1e9, "G"], [1e6, "M"], [1e3, "k"]]:
		if absf(value) >= unit[0]:
			return brief(value / unit[0]) + unit[1]
	var decimals := 0 if value == 0.0 else clampi(2 - floori(log(absf(value)) / log(10.0)), 0, 6)
	return String.num(value, decimals).trim_suffix(".0")


func _init(title: String, help: String, is_share: bool) -> void:
	name = title.validate_node_name().to_pascal_case() + "Chart"
	tooltip_text = help
	size_flags_horizontal = SIZE_EXPAND_FILL
	size_flags_vertical = SIZE_EXPAND_FILL
	clip_contents = true
	_is_share = is_share
	_title.text = title
	_title.text_overrun_behavior = TextServer.OVERRUN_TRIM_ELLIPSIS
	_title.size_flags_horizontal = SIZE_EXPAND_FILL
	_latest.name = "Latest"
	var heading := Look.add_row(self)
	heading.mouse_filter = MOUSE_FILTER_IGNORE
	heading.add_child(_title)
	heading.add_child(_latest)
	heading.set_anchors_preset(PRESET_TOP_WIDE)


func _notification(what: int) -> void:
	if what == NOTIFICATION_THEME_CHANGED:
		custom_minimum_size = LEAST_SIZE * get_theme_default_base_scale()


func _draw() -> void:
	var font := get_theme_default_font()
	var font_size := roundi(0.8 * get_theme_default_font_size())
	var ink := get_theme_color("font_color", "Label")
	var top_left := Vector2(3.4 * font_size, _title.size.y + 0.4 * font_size)
	var plot := Rect2(top_left, size - top_left - font_size * Vector2(0.6, 1.5))
	draw_rect(Rect2(Vector2.ZERO, size), Color(ink, 0.04))
	for share: float in [0.0, 0.5, 1.0]:
		var y := plot.end.y - share * plot.size.y
		draw_line(Vector2(plot.position.x, y), Vector2(plot.end.x, y), Color(ink, 0.12))
		var grain := pow(10.0, floorf(log(_bounds.size.y) / log(10.0)) - 1.0)
		var value := _shown(snappedf(_bounds.position.y + share * _bounds.size.y, grain))
		var place := Vector2(0.0, y + 0.35 * font_size)
		var width := plot.position.x - 0.4 * font_size
		draw_string(
			font, place, value, HORIZONTAL_ALIGNMENT_RIGHT, width, font_size, Color(ink, 0.7)
		)
	var steps := brief(_bounds.end.x) + " steps"
	var foot := Vector2(plot.position.x, size.y - 0.3 * font_size)
	draw_string(
		font, foot, steps, HORIZONTAL_ALIGNMENT_RIGHT, plot.size.x, font_size, Color(ink, 0.7)
	)

	var stretch := plot.size / _bounds.size * Vector2(1, -1)
	var origin := Vector2(plot.position.x, plot.end.y) - _bounds.position * stretch
	var to_plot := Transform2D(Vector2(stretch.x, 0), Vector2(0, stretch.y), origin)
	for line in _lines:
		_draw_interval(to_plot * _end_of(line, "low"), to_plot * _end_of(line, "high"), line.color)
		var points: PackedVector2Array = to_plot * line.points
		if points.size() > 1:
			draw_polyline(points, line.color, Look.scaled(self, 1), true)
		draw_circle(points[-1], Look.scaled(self, 2), line.color)


func _draw_interval(low: PackedVector2Array, high: PackedVector2Array, color: Color) -> void:
	var top := _title.size.y
	var bottom := size.y - 1.2 * get_theme_default_font_size()
	for index in range(1, mini(low.size(), high.size())):
		var corner := Vector2(high[index - 1].x, clampf(high[index].y, top, bottom))
		var other := Vector2(low[index].x, clampf(low[index].y, top, bottom))
		draw_rect(Rect2(corner, other - corner), Color(color, 0.15))


func _end_of(line: Dictionary, end: String) -> PackedVector2Array:
	return line.get(end, PackedVector2Array())


## No line may be empty. The heading shows the latest value of the last. The axes also take in the
## points of `scale_by`.
func show_lines(lines: Array[Dictionary], scale_by: PackedVector2Array) -> void:
	_lines = lines
	_bounds = Rect2(0.0, 0.0 if _is_share else lines[0].points[0].y, 1.0, float(_is_share))
	for line in lines:
		for point: Vector2 in line.points:
			_bounds = _bounds.expand(point)
	for point in scale_by:
		_bounds = _bounds.expand(point)
	if is_equal_approx(_bounds.position.y, _bounds.end.y):
		var margin := maxf(0.1 * absf(_bounds.end.y), 0.1)
		_bounds = _bounds.grow_individual(0.0, margin, 0.0, margin)
	_latest.text = _shown(lines[-1].points[-1].y)
	_latest.add_theme_color_override("font_color", lines[-1].color)
	queue_redraw()


func _shown(value: float) -> String:
	return "%d%%" % roundi(100.0 * value) if _is_share else brief(value)
