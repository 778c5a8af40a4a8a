@tool
extends Control
## One clip in a viewport of its own, or the reason why it cannot be shown.

## By a share of the view's size.
signal dragged(by: Vector2)
signal zoomed(factor: float)
signal double_clicked

const Look := preload("look.gd")
const Notice := preload("notice.gd")
const Wording := preload("wording.gd")
const ZOOM_STEP := 1.15
const LEAST_SIZE := Vector2(120, 90)

var replay := KnackReplay.new()
var has_clip := false

var _viewport := SubViewport.new()
var _picture := TextureRect.new()
var _badge := Label.new()
var _notice := Notice.new()


func _init(caption := "") -> void:
	name = "View" + caption
	clip_contents = true
	mouse_filter = MOUSE_FILTER_PASS
	size_flags_horizontal = SIZE_EXPAND_FILL
	size_flags_vertical = SIZE_EXPAND_FILL
	_set_up_viewport()
	_picture.name = "Picture"
	_picture.expand_mode = TextureRect.EXPAND_IGNORE_SIZE
	_picture.mouse_default_cursor_shape = CURSOR_MOVE
	for layer: Control in [_picture, _notice]:
		add_child(layer)
		layer.hide()
	_notice.set_anchors_preset(PRESET_FULL_RECT)
	_badge.text = caption
	_badge.visible = not caption.is_empty()
	_badge.add_theme_color_override("font_color", Color.WHITE)
	add_child(_badge)


func _ready() -> void:
	_picture.texture = _viewport.get_texture()
	get_viewport().size_changed.connect(_fit_viewport)


func _notification(what: int) -> void:
	match what:
		NOTIFICATION_RESIZED, NOTIFICATION_VISIBILITY_CHANGED:
			_fit_viewport()
		NOTIFICATION_THEME_CHANGED:
			custom_minimum_size = LEAST_SIZE * get_theme_default_base_scale()
			_style_badge()
		NOTIFICATION_DRAW:
			draw_rect(Rect2(Vector2.ZERO, size), Color(0, 0, 0, 0.15))


func _gui_input(event: InputEvent) -> void:
	if not has_clip:
		return
	if event is InputEventMouseMotion and event.button_mask != 0:
		dragged.emit(event.relative / _picture.size)
	elif event is InputEventMagnifyGesture:
		zoomed.emit(event.factor)
	elif event is InputEventPanGesture:
		zoomed.emit(pow(ZOOM_STEP, -event.delta.y))
	elif event is InputEventMouseButton and event.pressed:
		if event.button_index in [MOUSE_BUTTON_WHEEL_UP, MOUSE_BUTTON_WHEEL_DOWN]:
			var is_closer: bool = event.button_index == MOUSE_BUTTON_WHEEL_UP
			zoomed.emit(ZOOM_STEP if is_closer else 1.0 / ZOOM_STEP)
			accept_event()
		elif event.double_click:
			double_clicked.emit()


func show_clip(clip: KnackClip) -> void:
	var problem := clip.get_problem()
	if problem.is_empty():
		problem = replay.load_clip(clip)
	if not problem.is_empty():
		clear()
		_notice.say("This clip cannot be shown", Wording.sentence(problem))
		return
	has_clip = true
	_notice.hide()
	_picture.show()
	_fit_viewport()


func clear() -> void:
	replay.clear()
	has_clip = false
	_notice.hide()
	_picture.hide()
	_fit_viewport()


func _set_up_viewport() -> void:
	_viewport.own_world_3d = true
	_viewport.gui_disable_input = true
	_viewport.render_target_update_mode = SubViewport.UPDATE_DISABLED
	_viewport.msaa_3d = ProjectSettings.get_setting("rendering/anti_aliasing/quality/msaa_3d")
	_viewport.add_child(replay)
	add_child(_viewport)


func _fit_viewport() -> void:
	if not (has_clip and is_visible_in_tree()):
		_viewport.render_target_update_mode = SubViewport.UPDATE_DISABLED
		return
	_viewport.render_target_update_mode = SubViewport.UPDATE_WHEN_VISIBLE
	_picture.size = _picture_size()
	_picture.position = ((size - _picture.size) / 2.0).floor()
	# A game may stretch its canvas; the picture is rendered at the screen's own resolution.
	var to_pixels := get_viewport().get_final_transform() * get_global_transform_with_canvas()
	_viewport.size = Vector2i((_picture.size * to_pixels.get_scale().abs()).round()).maxi(2)


## With the game's camera it has the shape of the game's window, and shows what a player would see.
func _picture_size() -> Vector2:
	if not replay.has_scene_camera():
		return size
	var window := Vector2(
		ProjectSettings.get_setting("display/window/size/viewport_width"),
		ProjectSettings.get_setting("display/window/size/viewport_height")
	)
	return (window * minf(size.x / window.x, size.y / window.y)).round()


func _style_badge() -> void:
	var plate := StyleBoxFlat.new()
	plate.bg_color = Color(0, 0, 0, 0.55)
	plate.corner_radius_bottom_right = Look.scaled(self, 4)
	plate.set_content_margin_all(Look.scaled(self, 2))
	plate.content_margin_left = Look.scaled(self, 8)
	plate.content_margin_right = Look.scaled(self, 8)
	_badge.add_theme_stylebox_override("normal", plate)
