@tool
extends HBoxContainer
## One clock and one camera for any number of clip views, and the controls for both.

const ClipView := preload("clip_view.gd")
const Look := preload("look.gd")
const SPEEDS: Array[float] = [0.25, 0.5, 1.0, 2.0]
## A rest on the last frame, so that the jump back is not taken for part of the clip.
const REST_SECONDS := 0.3
const STEP_SECONDS := 1.0 / 30.0
const LONGEST_FRAME_SECONDS := 0.5
const ZOOM_LIMIT := 8.0
const PITCH_LIMIT := 1.4

## How long the present clips have been on screen.
var seconds_shown := 0.0

var _views: Array[ClipView] = []
var _time := 0.0
var _duration := 0.0
var _is_playing := true
var _is_scrubbing := false
var _is_3d := false
var _orbit := Vector2.ZERO
var _zoom := 1.0
var _last_frame_usec := 0

var _play: Button
var _timeline := HSlider.new()
var _clock := Label.new()
var _speed := OptionButton.new()
var _trail: Button
var _follow: Button
var _reset: Button


func _init() -> void:
	name = "Playback"
	size_flags_horizontal = SIZE_EXPAND_FILL
	_play = Look.add_flat_button(self, "Play", "Play or pause (Space)")
	_play.pressed.connect(toggle_playing)
	_add_timeline()
	_add_speed()
	_trail = _add_toggle("Trail", "Show the path that the agent takes (P)")
	_follow = _add_toggle("Follow", "Follow the agent closely (C)")
	_reset = Look.add_flat_button(
		self, "ResetView", "Reset the view (F)\nDrag a clip to look around, and scroll to zoom."
	)
	_reset.pressed.connect(reset_view)


func _notification(what: int) -> void:
	match what:
		NOTIFICATION_THEME_CHANGED:
			_show_icons.call_deferred()
		NOTIFICATION_READY, NOTIFICATION_VISIBILITY_CHANGED:
			_last_frame_usec = Time.get_ticks_usec()
			set_process(is_visible_in_tree())


func _process(_delta: float) -> void:
	# Real time: a game may have slowed or stopped its own.
	var now := Time.get_ticks_usec()
	var elapsed := minf((now - _last_frame_usec) / 1e6, LONGEST_FRAME_SECONDS)
	_last_frame_usec = now
	seconds_shown += elapsed
	if _is_playing and not _is_scrubbing and _duration > 0.0:
		var rate := SPEEDS[_speed.selected]
		var next := _time + elapsed * rate
		_seek(0.0 if next > _duration + REST_SECONDS * rate else next)


func add_view(view: ClipView) -> void:
	_views.append(view)
	view.dragged.connect(_drag_view)
	view.zoomed.connect(_zoom_view)
	view.double_clicked.connect(reset_view)


## Plays from the beginning whatever the views now hold.
func start() -> void:
	var was_3d := _is_3d
	_duration = 0.0
	for replay in _replays():
		_duration = maxf(_duration, replay.get_duration())
		_is_3d = replay.is_3d()
	seconds_shown = 0.0
	_last_frame_usec = Time.get_ticks_usec()
	_timeline.editable = _duration > 0.0
	if _is_3d == was_3d:
		_apply_view()
	else:
		reset_view()
	_seek(0.0)
	_set_playing(true)


## The seconds into the clips that are on screen.
func shown_time() -> float:
	return minf(_time, _duration)


func show_trails() -> void:
	_trail.button_pressed = true


func toggle_playing() -> void:
	_set_playing(not _is_playing)


func reset_view() -> void:
	_orbit = Vector2.ZERO
	_zoom = 1.0
	_apply_view()


## Returns whether the key is one of playback's.
func handle_key(key: InputEventKey) -> bool:
	if key.is_command_or_control_pressed() or key.alt_pressed:
		return false
	if key.keycode in [KEY_COMMA, KEY_PERIOD]:
		_step(-1 if key.keycode == KEY_COMMA else 1)
		return true
	var actions: Dictionary[Key, Callable] = {
		KEY_SPACE: toggle_playing,
		KEY_R: _seek.bind(0.0),
		KEY_MINUS: _change_speed.bind(-1),
		KEY_EQUAL: _change_speed.bind(1),
		KEY_PLUS: _change_speed.bind(1),
		KEY_P: _flip.bind(_trail),
		KEY_C: _flip.bind(_follow),
		KEY_F: reset_view,
	}
	if key.keycode in actions and not key.echo:
		actions[key.keycode].call()
	return key.keycode in actions


func _add_timeline() -> void:
	_timeline.name = "Timeline"
	_timeline.max_value = 1.0
	_timeline.step = 0.0
	_timeline.scrollable = false
	_timeline.size_flags_horizontal = SIZE_EXPAND_FILL
	_timeline.size_flags_vertical = SIZE_SHRINK_CENTER
	_timeline.value_changed.connect(func(share: float) -> void: _seek(share * _duration))
	_timeline.drag_started.connect(func() -> void: _is_scrubbing = true)
	_timeline.drag_ended.connect(func(_has_moved: bool) -> void: _is_scrubbing = false)
	Look.pass_focus(_timeline)
	add_child(_timeline)
	_clock.name = "Clock"
	_clock.text = "0.0 s"
	_clock.horizontal_alignment = HORIZONTAL_ALIGNMENT_RIGHT
	add_child(_clock)


func _add_speed() -> void:
	_speed.name = "Speed"
	_speed.tooltip_text = "Speed (- and +)"
	_speed.flat = true
	_speed.fit_to_longest_item = false
	for rate in SPEEDS:
		_speed.add_item(String.num(rate).trim_suffix(".0") + "×")
	_speed.select(SPEEDS.find(1.0))
	Look.pass_focus(_speed)
	add_child(_speed)


func _add_toggle(toggle_name: String, tooltip: String) -> Button:
	var toggle := Look.add_flat_button(self, toggle_name, tooltip)
	toggle.toggle_mode = true
	toggle.toggled.connect(_apply_view.unbind(1))
	return toggle


func _show_icons() -> void:
	Look.set_icon(_play, "pause" if _is_playing else "play")
	Look.set_icon(_trail, "trail")
	Look.set_icon(_follow, "follow")
	Look.set_icon(_reset, "reset")
	_clock.custom_minimum_size.x = Look.scaled(self, 40)


func _replays() -> Array[KnackReplay]:
	var replays: Array[KnackReplay] = []
	for view in _views:
		if view.has_clip:
			replays.append(view.replay)
	return replays


func _set_playing(is_playing: bool) -> void:
	if is_playing != _is_playing:
		_is_playing = is_playing
		_show_icons()


func _seek(seconds: float) -> void:
	_time = seconds
	var shown := shown_time()
	_timeline.set_value_no_signal(shown / _duration if _duration > 0.0 else 0.0)
	_clock.text = "%.1f s" % shown
	for replay in _replays():
		replay.seek(shown)


func _step(direction: int) -> void:
	_set_playing(false)
	_seek(clampf(shown_time() + direction * STEP_SECONDS, 0.0, _duration))


func _change_speed(direction: int) -> void:
	_speed.select(clampi(_speed.selected + direction, 0, SPEEDS.size() - 1))


func _flip(toggle: Button) -> void:
	toggle.button_pressed = not toggle.button_pressed


func _drag_view(by: Vector2) -> void:
	if _is_3d:
		_orbit += by * Vector2(-PI, PI / 2)
		_orbit.y = clampf(_orbit.y, -PITCH_LIMIT, PITCH_LIMIT)
	else:
		_orbit -= by
	_apply_view()


func _zoom_view(factor: float) -> void:
	_zoom = clampf(_zoom * factor, 1.0 / ZOOM_LIMIT, ZOOM_LIMIT)
	_apply_view()


func _apply_view() -> void:
	_reset.disabled = _orbit == Vector2.ZERO and _zoom == 1.0
	for replay in _replays():
		replay.trail_visible = _trail.button_pressed
		replay.follow_agent = _follow.button_pressed
		replay.set_view(_orbit, _zoom)
