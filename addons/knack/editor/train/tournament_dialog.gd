@tool
extends "command_dialog.gd"
## Lets the rungs of a run's ladder play each other, and shows their table.

const SIZE := Vector2(760, 320)
const MATCHES := 50
const COLUMNS: Array[String] = ["Player", "Rating"]
const CAPTION := "Each share is the row's score against that player. A draw counts half."

var _matches: SpinBox
var _with_script := CheckBox.new()


func _init() -> void:
	super(CAPTION)
	name = "Tournament"
	_row.alignment = BoxContainer.ALIGNMENT_END
	_matches = Look.add_number(_row, "matches", 2, 100_000)
	_matches.value = MATCHES
	_matches.tooltip_text = "For each pair of players"
	_add_option(_with_script, "Script", "Let the agents' _manual_action() play too")
	Look.add_text_button(_row, "Play Again", "").pressed.connect(_play)
	_set_columns(COLUMNS)


func ask(run_folder: String, scene_path: String) -> void:
	_folder = run_folder
	_scene_path = scene_path
	title = "Tournament of " + run_folder.get_file()
	popup_centered_clamped(SIZE * _table.get_theme_default_base_scale(), 0.9)
	_play()


func _play() -> void:
	var command: PackedStringArray = ["tournament", "--matches", str(Look.read_number(_matches))]
	command.append_array(["--players", "random"])
	if _with_script.button_pressed:
		command.append("script")
	_run(command)


func _show_players(players: Array) -> void:
	var titles := players.map(func(player: Dictionary) -> String: return "v " + player.name)
	_set_columns(COLUMNS + titles)
	var root := _table.create_item()
	for player: Dictionary in players:
		var row := root.create_child()
		row.set_text(0, player.name.capitalize())
		row.set_text(1, "%.0f ± %.0f" % [player.rating, player.rating_interval[1] - player.rating])
		for index in players.size():
			var record: Variant = player.against.get(players[index].name)
			var text := "" if record == null else Wording.percent(record.score)
			row.set_text(COLUMNS.size() + index, text)
