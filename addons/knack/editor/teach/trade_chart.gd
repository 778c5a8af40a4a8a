@tool
extends Control
## Each policy that was tried: how much of the taste it has, and how much of the task it keeps.

const Look := preload("../../viewer/look.gd")
const Wording := preload("../../viewer/wording.gd")
const SIZE := Vector2(250, 120)

var _task := {}


func _init() -> void:
	name = "Trade"
	tooltip_text = (
		"Each dot is a policy that was tried, and the large one is the result.\n"
		+ "Those below the line break the promise."
	)


func _notification(what: int) -> void:
	if what == NOTIFICATION_THEME_CHANGED:
		custom_minimum_size = SIZE * get_theme_default_base_scale()


## `task` is that of a `tune` run's status.
func show_trades(task: Dictionary) -> void:
	_task = task
	visible = task.get("has_conflict", false)
	queue_redraw()


func _draw() -> void:
	if _task.is_empty():
		return
	var font := get_theme_default_font()
	var font_size := roundi(0.85 * get_theme_default_font_size())
	var ink := get_theme_color("font_color", "Label")
	var plot := Rect2(Vector2.ZERO, size).grow_individual(
		-3.0 * font_size, -1.6 * font_size, -0.5 * font_size, -1.6 * font_size
	)
	var promised: float = 1.0 - _task.tolerance
	var shares: Array = _task.trades.map(func(trade: Dictionary) -> float: return trade.task_kept)
	var lowest: float = (shares + [promised - _task.tolerance]).min()
	var highest: float = (shares + [1.0]).max()
	var place := func(style: float, kept: float) -> Vector2:
		return plot.position + plot.size * Vector2(style, remap(kept, highest, lowest, 0.0, 1.0))
	var write := func(at: Vector2, text: String) -> void:
		draw_string(font, at, text, HORIZONTAL_ALIGNMENT_LEFT, -1, font_size, Color(ink, 0.7))

	draw_rect(plot, Color(ink, 0.07))
	var warning := Look.color(self, "warning_color")
	draw_dashed_line(place.call(0.0, promised), place.call(1.0, promised), warning, 1.0, 4.0)
	write.call(Vector2(0, place.call(0.0, promised).y + font_size / 3.0), Wording.percent(promised))
	write.call(Vector2(plot.position.x, font_size), "Task kept")
	write.call(Vector2(plot.position.x, size.y - font_size / 4.0), "More of the taste →")
	for trade: Dictionary in _task.trades:
		var color := Look.color(self, "accent_color") if trade.task_kept >= promised else warning
		var radius := Look.scaled(self, 6 if trade.is_result else 3)
		draw_circle(place.call(trade.style, trade.task_kept), radius, color, true, -1.0, true)
