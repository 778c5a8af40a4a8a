@tool
extends RefCounted
## Sizes, colors and icons that follow the theme, whether it is the editor's or a game's.

const LEAST_WRAP_WIDTH := 240
const KEYCAP := "M3 1h10a2 2 0 0 1 2 2v10a2 2 0 0 1-2 2H3a2 2 0 0 1-2-2V3a2 2 0 0 1 2-2z"
## Drawn at run time, so they are sharp at any scale and need no import.
const ICON_PATHS: Dictionary[String, String] = {
	"play": "M4.5 3v10l8-5zM6 5.5v5L10 8zM7.5 7v2",
	"pause": "M4 3h2v10H4zM5 3v10M10 3h2v10h-2zM11 3v10",
	"trail": "M1.5 13c5 1 2-7 7.5-7.5M11 4.5a1.75 1.75 0 1 0 0-.01zM12 4.5h1.5",
	"follow": "M1.5 5V1.5H5m6 0h3.5V5m0 6v3.5H11m-6 0H1.5V11M6.5 8a1.5 1.5 0 1 0 0-.01z",
	"reset": "M2.5 2v4h4M2.8 6A5.6 5.6 0 1 1 3 10.5",
	"key_left": KEYCAP + "M11.5 8h-7m3-3-3 3 3 3",
	"key_right": KEYCAP + "M4.5 8h7m-3-3 3 3-3 3",
	"key_up": KEYCAP + "M8 11.5v-7m-3 3 3-3 3 3",
	"key_down": KEYCAP + "M8 4.5v7m-3-3 3 3 3-3",
	"key_x": KEYCAP + "M5.5 5l5 6m0-6-5 6",
	"moment": "M4 14.5v-13M4 2.5h8l-2 3 2 3H4",
	"key_z": KEYCAP + "M5.5 5h5l-5 6h5",
}
const SVG := (
	'<svg xmlns="http://www.w3.org/2000/svg" width="16" height="16"><path fill="none" '
	+ 'stroke="#fff" stroke-width="1.4" stroke-linecap="round" stroke-linejoin="round" d="%s"/></svg>'
)
const GAME_COLORS: Dictionary[String, Color] = {
	"accent_color": Color("70bafa"),
	"error_color": Color("ff786b"),
	"warning_color": Color("ffde66"),
}


static func scaled(control: Control, pixels: float) -> int:
	return roundi(pixels * control.get_theme_default_base_scale())


static func color(control: Control, color_name: String) -> Color:
	if control.has_theme_color(color_name, "Editor"):
		return control.get_theme_color(color_name, "Editor")
	return GAME_COLORS[color_name]


## Gives the button an icon in the color of its text.
static func set_icon(button: Button, icon_name: String, opacity := 1.0) -> void:
	var svg := SVG % ICON_PATHS[icon_name]
	button.icon = DPITexture.create_from_string(svg, button.get_theme_default_base_scale())
	var tint := button.get_theme_color("font_color", "Label")
	var accent := color(button, "accent_color")
	button.begin_bulk_theme_override()
	button.add_theme_color_override("icon_normal_color", Color(tint, tint.a * opacity))
	button.add_theme_color_override("icon_hover_color", Color(tint, opacity))
	button.add_theme_color_override("icon_disabled_color", Color(tint, 0.25))
	button.add_theme_color_override("icon_pressed_color", accent)
	button.add_theme_color_override("icon_hover_pressed_color", accent)
	button.end_bulk_theme_override()


## The theme's own fill would make a full bar look like a button.
static func style_bar(bar: ProgressBar, themed: Control, height: float, opacity: float) -> void:
	var fill := StyleBoxFlat.new()
	fill.bg_color = Color(color(themed, "accent_color"), opacity)
	bar.add_theme_stylebox_override("fill", fill)
	bar.custom_minimum_size.y = scaled(themed, height)


## A click on the control leaves the keyboard with the view around it.
static func pass_focus(control: Control) -> void:
	control.focus_mode = Control.FOCUS_NONE
	control.mouse_filter = Control.MOUSE_FILTER_PASS


static func add_button(parent: Control, button_name: String, tooltip: String) -> Button:
	var button := Button.new()
	button.name = button_name
	button.tooltip_text = tooltip
	button.accessibility_name = button_name.capitalize()
	pass_focus(button)
	parent.add_child(button)
	return button


static func add_text_button(parent: Control, text: String, tooltip: String) -> Button:
	var button := add_button(parent, text.to_pascal_case(), tooltip)
	button.text = text
	return button


static func add_flat_button(parent: Control, button_name: String, tooltip: String) -> Button:
	var button := add_button(parent, button_name, tooltip)
	button.theme_type_variation = "FlatButton"
	return button


## A line that gives way when space is short, rather than widening its window.
static func add_line(parent: Control, line_name: String) -> Label:
	var line := Label.new()
	line.name = line_name
	line.text_overrun_behavior = TextServer.OVERRUN_TRIM_ELLIPSIS
	line.size_flags_horizontal = Control.SIZE_EXPAND_FILL
	line.mouse_filter = Control.MOUSE_FILTER_PASS
	parent.add_child(line)
	return line


static func add_paragraph(parent: Control, paragraph_name: String) -> Label:
	var paragraph := Label.new()
	paragraph.name = paragraph_name
	paragraph.autowrap_mode = TextServer.AUTOWRAP_WORD_SMART
	# With no width yet it would be very tall for a moment, and the editor's panel would stay so.
	paragraph.custom_minimum_size.x = LEAST_WRAP_WIDTH
	parent.add_child(paragraph)
	return paragraph


static func add_row(parent: Control) -> HBoxContainer:
	var row := HBoxContainer.new()
	row.alignment = BoxContainer.ALIGNMENT_CENTER
	parent.add_child(row)
	return row


## A field for a whole number of `unit`, which is also its name.
static func add_number(parent: Control, unit: String, least: int, most: int) -> SpinBox:
	var field := SpinBox.new()
	field.name = unit.to_pascal_case()
	field.value_changed.connect(_fit_unit.bind(field, unit))
	field.min_value = least
	field.max_value = most
	# Outside the tree a field tells of no change.
	field.tree_entered.connect(func() -> void: _fit_unit(field.value, field, unit))
	field.select_all_on_focus = true
	field.get_line_edit().add_theme_constant_override("minimum_character_width", unit.length() + 3)
	parent.add_child(field)
	return field


static func _fit_unit(value: float, field: SpinBox, plural: String) -> void:
	field.suffix = plural.trim_suffix("s") if value == 1.0 else plural


## What the field shows. A click on a button leaves it focused, with the typing not yet applied.
static func read_number(field: SpinBox) -> int:
	field.apply()
	return int(field.value)


static func is_text_field(control: Control) -> bool:
	return control is LineEdit or control is TextEdit
