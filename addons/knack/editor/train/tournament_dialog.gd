@tool
extends AcceptDialog
## Lets the rungs of a run's ladder play each other, and shows their table.

const GodotProcess := preload("../godot_process.gd")
const Look := preload("../../viewer/look.gd")
const OpenScene := preload("../open_scene.gd")
const Wording := preload("../../viewer/wording.gd")
const SIZE := Vector2(760, 320)
const MATCHES := 50
const CAPTION := "Each share is the row's score against that player. A draw counts half."

var _folder := ""
var _scene_path := ""
var _process := GodotProcess.new()
var _matches: SpinBox
var _with_script := CheckBox.new()
var _table := Tree.new()
var _state: Label


func _init() -> void:
	name = "Tournament"
	ok_button_text = "Close"
	get_ok_button().name = "Close"
	var page := VBoxContainer.new()
	var row := Look.add_row(page)
	row.alignment = BoxContainer.ALIGNMENT_END
	_matches = Look.add_number(row, "matches", 2, 100_000)
	_matches.value = MATCHES
	_matches.tooltip_text = "For each pair of players"
	_with_script.name = "WithScript"
	_with_script.text = "Script"
	_with_script.tooltip_text = "Let the agents' _manual_action() play too"
	row.add_child(_with_script)
	Look.add_text_button(row, "Play Again", "").pressed.connect(_play)
	_table.name = "Standings"
	_table.hide_root = true
	_table.hide_folding = true
	_table.size_flags_vertical = Control.SIZE_EXPAND_FILL
	page.add_child(_table)
	_state = Look.add_paragraph(page, "TournamentState")
	_state.max_lines_visible = 4
	add_child(page)
	add_child(_process)
	_process.printed.connect(_on_printed)
	_process.finished.connect(_on_finished)
	confirmed.connect(_process.stop)
	canceled.connect(_process.stop)


func ask(run_folder: String, scene_path: String) -> void:
	_folder = run_folder
	_scene_path = scene_path
	title = "Tournament of " + run_folder.get_file()
	popup_centered_clamped(SIZE * _table.get_theme_default_base_scale(), 0.9)
	_play()


func _play() -> void:
	OpenScene.save_as_play_does()
	var command: PackedStringArray = ["tournament", "--run", _folder, "--json"]
	command.append_array(["--matches", str(Look.read_number(_matches)), "--players", "random"])
	if _with_script.button_pressed:
		command.append("script")
	_process.start(_scene_path, command)
	_show([])
	if _process.is_running():
		_state.text = "Starting"


func _on_printed(line: String) -> void:
	if line.begins_with("Playing"):
		_state.text = line


func _on_finished(failure: String) -> void:
	_state.text = Wording.sentence(failure) if failure else CAPTION
	_show(_process.report.get("players", []))


func _show(players: Array) -> void:
	var titles := ["Player", "Rating"]
	titles.append_array(players.map(func(it: Dictionary) -> String: return "v " + it.name))
	_table.clear()
	_table.columns = titles.size()
	_table.column_titles_visible = not players.is_empty()
	for column in titles.size():
		_table.set_column_title(column, titles[column])
		_table.set_column_title_alignment(column, HORIZONTAL_ALIGNMENT_LEFT)
	var root := _table.create_item()
	for player: Dictionary in players:
		var row := root.create_child()
		row.set_text(0, player.name.capitalize())
		row.set_text(1, "%.0f ± %.0f" % [player.rating, player.rating_interval[1] - player.rating])
		for index in players.size():
			var record: Variant = player.against.get(players[index].name)
			row.set_text(2 + index, "" if record == null else Wording.percent(record.score))
