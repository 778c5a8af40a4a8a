@tool
extends AcceptDialog
## A dialog that runs one command, and shows its report as a table.

const GodotProcess := preload("../godot_process.gd")
const Look := preload("../../viewer/look.gd")
const OpenScene := preload("../open_scene.gd")
const Wording := preload("../../viewer/wording.gd")

var _folder := ""
var _scene_path := ""
var _process := GodotProcess.new()
## For the command's options.
var _row: HBoxContainer
var _table := Tree.new()
var _state: Label


## `caption` stands under a finished table.
func _init(caption: String) -> void:
	ok_button_text = "Close"
	get_ok_button().name = "Close"
	var page := VBoxContainer.new()
	_row = Look.add_row(page)
	_table.name = "Scores"
	_table.hide_root = true
	_table.hide_folding = true
	_table.size_flags_vertical = Control.SIZE_EXPAND_FILL
	page.add_child(_table)
	_state = Look.add_paragraph(page, "State")
	_state.max_lines_visible = 4
	add_child(page)
	add_child(_process)
	_process.printed.connect(_on_printed)
	_process.finished.connect(_on_finished.bind(caption))
	confirmed.connect(_process.stop)
	canceled.connect(_process.stop)


## Fills the table, which is empty, from the `players` of the report.
func _show_players(_players: Array) -> void:
	pass


func _add_option(box: CheckBox, text: String, tooltip: String) -> void:
	box.name = text
	box.text = text
	box.tooltip_text = tooltip
	_row.add_child(box)


func _set_columns(titles: Array) -> void:
	_table.columns = titles.size()
	_table.column_titles_visible = true
	for column in titles.size():
		_table.set_column_title(column, titles[column])
		_table.set_column_title_alignment(column, HORIZONTAL_ALIGNMENT_LEFT)


func _run(command: PackedStringArray) -> void:
	OpenScene.save_as_play_does()
	_process.start(_scene_path, command + PackedStringArray(["--run", _folder, "--json"]))
	_table.clear()
	if _process.is_running():
		_state.text = "Starting"


func _on_printed(line: String) -> void:
	if line.begins_with("Playing"):
		_state.text = line


func _on_finished(failure: String, caption: String) -> void:
	_state.text = Wording.sentence(failure) if failure else caption
	_table.clear()
	_show_players(_process.report.get("players", []))
