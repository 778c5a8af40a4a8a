@tool
extends VBoxContainer
## A centered heading and explanation, in place of something that cannot be shown.

const Look := preload("look.gd")
const LINE_WIDTH := 640

var _heading := Label.new()
var _explanation := Label.new()
var _bar: ProgressBar


func _init() -> void:
	name = "Notice"
	alignment = ALIGNMENT_CENTER
	size_flags_vertical = SIZE_EXPAND_FILL
	_heading.name = "Heading"
	_heading.theme_type_variation = "HeaderSmall"
	_heading.text_overrun_behavior = TextServer.OVERRUN_TRIM_ELLIPSIS
	_heading.horizontal_alignment = HORIZONTAL_ALIGNMENT_CENTER
	_explanation.name = "Explanation"
	_explanation.autowrap_mode = TextServer.AUTOWRAP_WORD_SMART
	_explanation.max_lines_visible = 6
	_explanation.horizontal_alignment = HORIZONTAL_ALIGNMENT_CENTER
	_explanation.size_flags_horizontal = SIZE_SHRINK_CENTER
	_explanation.self_modulate.a = 0.8
	_explanation.mouse_filter = MOUSE_FILTER_PASS
	add_child(_heading)
	add_child(_explanation)
	resized.connect(_limit_line_width)


func say(heading: String, explanation: String) -> void:
	_heading.text = heading
	_explanation.text = explanation
	_explanation.tooltip_text = explanation if explanation.length() > 200 else ""
	show()


## From 0 to 1. Below 0 it shows only that something is going on.
func show_progress(share: float) -> void:
	if _bar == null:
		_bar = ProgressBar.new()
		_bar.name = "Progress"
		_bar.show_percentage = false
		_bar.size_flags_horizontal = SIZE_SHRINK_CENTER
		_bar.custom_minimum_size.x = Look.scaled(self, LINE_WIDTH / 2.0)
		Look.style_bar(_bar, self, 8, 1.0)
		add_child(_bar)
	_bar.indeterminate = share < 0.0
	_bar.editor_preview_indeterminate = share < 0.0
	_bar.ratio = share


func _limit_line_width() -> void:
	_explanation.custom_minimum_size.x = minf(Look.scaled(self, LINE_WIDTH), 0.9 * size.x)
