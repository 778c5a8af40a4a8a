@tool
extends "../../viewer/notice.gd"
## What teaching is, and the button that starts it.

## With the options of `tune` that the person chose.
signal submitted(options: PackedStringArray)
signal show_pressed
signal cancelled

const BehaviorMenu := preload("../behavior_menu.gd")
const OpenScene := preload("../open_scene.gd")
const Wording := preload("../../viewer/wording.gd")
const EXPLANATION := (
	"You pick the better of two clips, and Knack trains the character towards your choices "
	+ "as far as its task allows. Its present policy is kept."
)
const SHOW_TIP := (
	"Play the character yourself for ten or twenty seconds, as you would like it to play.\n"
	+ "Then close the game's window. Those clips count as a hint of your taste."
)
const OTHER_TASTE := "They count, so for another taste choose a new folder in Library > Settings."
const FEWEST_LABELS := 10
const DEFAULT_STEPS := 200_000

var _fields: HBoxContainer
var _behavior := BehaviorMenu.new()
var _labels: SpinBox
var _steps: SpinBox
var _tolerance: SpinBox
var _buttons: HBoxContainer
var _start: Button
var _back: Button
var _footnote: Label


func _init() -> void:
	super()
	name = "StartForm"
	_fields = Look.add_row(self)
	_fields.add_child(_behavior)
	_behavior.item_selected.connect(_suggest_numbers.unbind(1))
	_labels = Look.add_number(_fields, "labels", FEWEST_LABELS, 100_000)
	_labels.tooltip_text = "How many choices to learn from. You can finish sooner."
	_steps = Look.add_number(_fields, "steps", 1000, 1_000_000_000)
	_steps.tooltip_text = "How long to train, in decisions of the character"
	_steps.value = DEFAULT_STEPS
	_tolerance = Look.add_number(_fields, "% of the task may go", 1, 100)
	_tolerance.name = "Tolerance"
	_tolerance.get_line_edit().add_theme_constant_override("minimum_character_width", 15)
	_tolerance.tooltip_text = "How much worse it may get at its task, for the sake of your taste"
	_buttons = Look.add_row(self)
	_start = Look.add_text_button(_buttons, "Start Teaching", "Runs the scene in the background")
	_start.pressed.connect(_submit)
	Look.add_text_button(_buttons, "Show It First", SHOW_TIP).pressed.connect(show_pressed.emit)
	_back = Look.add_text_button(_buttons, "Back", "Back to the last run")
	_back.pressed.connect(cancelled.emit)
	_footnote = Look.add_line(self, "Footnote")
	_footnote.horizontal_alignment = HORIZONTAL_ALIGNMENT_CENTER
	_footnote.self_modulate.a = 0.65


func _notification(what: int) -> void:
	if what == NOTIFICATION_THEME_CHANGED:
		_start.icon = get_theme_icon("Play", "EditorIcons")


## Call it when another scene is open.
func look_at_scene() -> void:
	_behavior.offer_each_once(OpenScene.learners().map(OpenScene.behavior_of))
	_suggest_numbers()


func show_form(labels_in_library: int, can_go_back: bool) -> void:
	var scene := OpenScene.path().get_file()
	_fields.visible = not scene.is_empty()
	_buttons.visible = _fields.visible
	_back.visible = can_go_back
	_footnote.visible = _fields.visible and labels_in_library > 0
	var counted := Wording.counted(labels_in_library, "label")
	_footnote.text = "The library has %s already. %s" % [counted, OTHER_TASTE]
	if scene.is_empty():
		say("Teach a character your taste", "Open a saved scene with an RLAgent in it.")
	else:
		say("Teach %s your taste" % scene, EXPLANATION)


func _suggest_numbers() -> void:
	var settings := OpenScene.settings(_behavior.chosen())
	_labels.value = settings.labels
	_tolerance.value = 100.0 * settings.task_tolerance


func _submit() -> void:
	var options: PackedStringArray = ["--labels", str(Look.read_number(_labels))]
	# The command has a default of its own for a learner that needs fewer steps.
	if Look.read_number(_steps) != DEFAULT_STEPS:
		options.append_array(["--steps", str(Look.read_number(_steps))])
	options.append("--set=task_tolerance=%s" % (Look.read_number(_tolerance) / 100.0))
	_behavior.offer_each_once(OpenScene.learners().map(OpenScene.behavior_of))
	if not _behavior.chosen().is_empty():
		options.append("--behavior=" + _behavior.chosen())
	submitted.emit(options)
