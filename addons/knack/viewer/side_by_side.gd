@tool
extends HBoxContainer
## Two clip views, with a line between them so that two levels never look like one.

const ClipView := preload("clip_view.gd")
const Look := preload("look.gd")

var views: Array[ClipView] = []

var _divide := ColorRect.new()


func _init(left_caption: String, right_caption: String) -> void:
	size_flags_vertical = SIZE_EXPAND_FILL
	views = [ClipView.new(left_caption), ClipView.new(right_caption)]
	_divide.mouse_filter = MOUSE_FILTER_PASS
	for child: Control in [views[0], _divide, views[1]]:
		add_child(child)


func _notification(what: int) -> void:
	if what == NOTIFICATION_THEME_CHANGED:
		_divide.color = Look.color(self, "accent_color")
		_divide.custom_minimum_size.x = Look.scaled(self, 3)
