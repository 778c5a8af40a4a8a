@tool
extends "../viewer/notice.gd"
## What the panel shows before the first clip: what clips are for, and how to get some.

signal record_pressed

const EXPLANATION := (
	"A clip is a few seconds of your character in your level. You watch two at a time and pick "
	+ "the better one, and Knack learns your taste from that."
)
const OTHER_WAYS := (
	"Agents play their trained policy. To record while you play or train, "
	+ "add a TrajectoryRecorder node."
)

var record_button: Button

var _other_ways: Label
var _folder: Label


func _init() -> void:
	super()
	name = "EmptyState"
	focus_mode = FOCUS_CLICK
	say("No clips yet", EXPLANATION)
	record_button = Look.add_button(self, "RecordScene", "Runs the scene in the background")
	record_button.text = "Record the Open Scene"
	record_button.size_flags_horizontal = SIZE_SHRINK_CENTER
	record_button.pressed.connect(record_pressed.emit)
	_other_ways = _add_footnote()
	_other_ways.text = OTHER_WAYS
	_folder = _add_footnote()


func _notification(what: int) -> void:
	if what == NOTIFICATION_THEME_CHANGED:
		record_button.custom_minimum_size.y = Look.scaled(self, 34)


func show_folder(path: String) -> void:
	_folder.text = "Clips and labels are kept in " + path


func _add_footnote() -> Label:
	var footnote := Look.add_line(self, "Footnote")
	footnote.horizontal_alignment = HORIZONTAL_ALIGNMENT_CENTER
	footnote.self_modulate.a = 0.65
	return footnote
