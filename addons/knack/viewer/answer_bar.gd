@tool
extends HBoxContainer
## The answers, as buttons and as keys.

## `answer` is "a", "b", "tie", "both_bad", "skip" or "undo".
signal answered(answer: String)

const Look := preload("look.gd")
const ANSWERS: Dictionary[String, Dictionary] = {
	"undo": {"text": "Undo", "icon": "key_z", "tip": "Take back your last label (Z or Backspace)"},
	"a": {"text": "A is better", "icon": "key_left", "tip": "Choose the left clip (Left or A)"},
	"tie": {"text": "Tie", "icon": "key_down", "tip": "They are equally good (Down or T)"},
	"both_bad": {"text": "Both bad", "icon": "key_x", "tip": "You want neither of them (X)"},
	"b": {"text": "B is better", "icon": "key_right", "tip": "Choose the right clip (Right or B)"},
	"skip": {"text": "Skip", "icon": "key_up", "tip": "They cannot be compared (Up or S)"},
}
const KEYS: Dictionary[Key, String] = {
	KEY_LEFT: "a",
	KEY_A: "a",
	KEY_RIGHT: "b",
	KEY_B: "b",
	KEY_DOWN: "tie",
	KEY_T: "tie",
	KEY_X: "both_bad",
	KEY_UP: "skip",
	KEY_S: "skip",
	KEY_Z: "undo",
	KEY_BACKSPACE: "undo",
}
const FLASH_SECONDS := 0.5

## The keys drawn on the buttons fade while the keyboard is elsewhere.
var has_keyboard := false:
	set(value):
		has_keyboard = value
		_show_icons()

var _buttons: Dictionary[String, Button] = {}
var _flashed: Button
var _flash_strength := 0.0
var _flash_fade: Tween


func _init() -> void:
	name = "Answers"
	alignment = ALIGNMENT_CENTER
	for answer in ANSWERS:
		var button := Look.add_button(self, answer.to_pascal_case(), ANSWERS[answer].tip)
		button.text = ANSWERS[answer].text
		button.disabled = true
		button.size_flags_horizontal = SIZE_EXPAND_FILL
		button.size_flags_stretch_ratio = 2.5 if answer in ["a", "b"] else 1.0
		button.pressed.connect(answered.emit.bind(answer))
		button.draw.connect(_draw_flash.bind(button))
		_buttons[answer] = button
	_buttons.b.icon_alignment = HORIZONTAL_ALIGNMENT_RIGHT
	_buttons.skip.icon_alignment = HORIZONTAL_ALIGNMENT_RIGHT


func _notification(what: int) -> void:
	if what == NOTIFICATION_THEME_CHANGED:
		_show_icons.call_deferred()


func allow(can_vote: bool, can_skip: bool, can_undo: bool) -> void:
	for answer: String in ["a", "tie", "both_bad", "b"]:
		_buttons[answer].disabled = not can_vote
	_buttons.skip.disabled = not can_skip
	_buttons.undo.disabled = not can_undo


## Returns whether the key is an answer's. A key that is held down answers once.
func handle_key(key: InputEventKey) -> bool:
	var is_plain := not (key.ctrl_pressed or key.meta_pressed or key.alt_pressed)
	var is_usual_undo := key.keycode == KEY_Z and not (key.shift_pressed or key.alt_pressed)
	if key.keycode not in KEYS or not (is_plain or is_usual_undo):
		return false
	var answer := KEYS[key.keycode]
	if not key.echo and not _buttons[answer].disabled:
		answered.emit(answer)
	return true


## Confirms an answer, since a key gives no other sign of which one was taken.
func flash(answer: String) -> void:
	if _flash_fade:
		_flash_fade.kill()
		_flashed.queue_redraw()
	_flashed = _buttons[answer]
	_flash_fade = create_tween().set_ignore_time_scale()
	_flash_fade.tween_method(_set_flash_strength, 0.4, 0.0, FLASH_SECONDS)


func _set_flash_strength(strength: float) -> void:
	_flash_strength = strength
	_flashed.queue_redraw()


func _draw_flash(button: Button) -> void:
	if button == _flashed:
		var glow := Color(Look.color(self, "accent_color"), _flash_strength)
		button.draw_rect(Rect2(Vector2.ZERO, button.size), glow)


func _show_icons() -> void:
	for answer in _buttons:
		Look.set_icon(_buttons[answer], ANSWERS[answer].icon, 1.0 if has_keyboard else 0.25)
		_buttons[answer].custom_minimum_size.y = Look.scaled(self, 30)
