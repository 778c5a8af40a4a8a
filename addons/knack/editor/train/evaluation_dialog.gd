@tool
extends AcceptDialog
## Scores a run's best policy on fresh episodes, beside the baselines, in any scene.

const GodotProcess := preload("../godot_process.gd")
const Look := preload("../../viewer/look.gd")
const OpenScene := preload("../open_scene.gd")
const Wording := preload("../../viewer/wording.gd")
const SIZE := Vector2(700, 360)
const EPISODES := 50
const SKILLS := "1,0.75,0.5,0.25,0"
const COLUMNS: Array[String] = ["Player", "Return", "Success", "Episode length"]
const CAPTION := "Fresh episodes, played as in your game. The true mean is very likely within ±."

var _folder := ""
var _scene_path := ""
var _process := GodotProcess.new()
var _scene: Button
var _episodes: SpinBox
var _snapshots := CheckBox.new()
var _skills := CheckBox.new()
var _start: Button
var _table := Tree.new()
var _state: Label


func _init() -> void:
	name = "Evaluation"
	ok_button_text = "Close"
	get_ok_button().name = "Close"
	var page := VBoxContainer.new()
	var row := Look.add_row(page)
	_scene = Look.add_button(
		row, "Scene", "Choose another scene, to test on a level that it has not seen"
	)
	_scene.clip_text = true
	_scene.size_flags_horizontal = Control.SIZE_EXPAND_FILL
	_scene.pressed.connect(
		EditorInterface.popup_quick_open.bind(_use_scene, [&"PackedScene"] as Array[StringName])
	)
	_episodes = Look.add_number(row, "episodes", 1, 100_000)
	_episodes.value = EPISODES
	_add_option(row, _snapshots, "Snapshots", "Also score the policies that the run has kept")
	_add_option(row, _skills, "Skills", "Score five settings of the skill dial")
	_start = Look.add_text_button(row, "Score Again", "")
	_start.pressed.connect(_score)
	_set_up_table()
	page.add_child(_table)
	_state = Look.add_paragraph(page, "State")
	_state.max_lines_visible = 4
	add_child(page)
	add_child(_process)
	_process.printed.connect(_on_printed)
	_process.finished.connect(_on_finished)
	confirmed.connect(_process.stop)
	canceled.connect(_process.stop)


func ask(run_folder: String, scene_path: String) -> void:
	_folder = run_folder
	title = "Evaluate " + run_folder.get_file()
	_scene.icon = get_theme_icon("PackedScene", "EditorIcons")
	_snapshots.disabled = not DirAccess.dir_exists_absolute(run_folder.path_join("snapshots"))
	popup_centered_clamped(SIZE * _table.get_theme_default_base_scale(), 0.9)
	_use_scene(scene_path)


func _add_option(row: Control, box: CheckBox, text: String, tooltip: String) -> void:
	box.name = text
	box.text = text
	box.tooltip_text = tooltip
	row.add_child(box)


func _set_up_table() -> void:
	_table.name = "Scores"
	_table.hide_root = true
	_table.hide_folding = true
	_table.columns = COLUMNS.size()
	_table.column_titles_visible = true
	_table.size_flags_vertical = Control.SIZE_EXPAND_FILL
	for column in COLUMNS.size():
		_table.set_column_title(column, COLUMNS[column])
		_table.set_column_title_alignment(column, HORIZONTAL_ALIGNMENT_LEFT)


## An empty path means that the choice was cancelled.
func _use_scene(path: String) -> void:
	if path:
		_scene_path = path
		_scene.text = path.get_file()
		_score()


func _score() -> void:
	OpenScene.save_as_play_does()
	var command: PackedStringArray = ["eval", "--run", _folder, "--json", "--baselines"]
	command.append_array(["--episodes", str(Look.read_number(_episodes))])
	if _snapshots.button_pressed and not _snapshots.disabled:
		command.append("--snapshots")
	if _skills.button_pressed:
		command.append_array(["--skill", SKILLS])
	_process.start(_scene_path, command)
	_table.clear()
	if _process.is_running():
		_state.text = "Starting"


func _on_printed(line: String) -> void:
	if line.begins_with("Playing"):
		_state.text = line


func _on_finished(failure: String) -> void:
	_state.text = Wording.sentence(failure) if failure else CAPTION
	_table.clear()
	var root := _table.create_item()
	for player: Dictionary in _process.report.get("players", []):
		for behavior: String in player.behaviors:
			var score: Dictionary = player.behaviors[behavior]
			var who := Wording.sentence(player.player).trim_suffix(".")
			var row := root.create_child()
			row.set_text(0, who + (" (%s)" % behavior if player.behaviors.size() > 1 else ""))
			row.set_text(1, _return_of(score))
			row.set_text(2, Wording.percent(score.success_rate) if player.can_succeed else "")
			row.set_text(3, "%.0f steps" % score.mean_length)


static func _return_of(score: Dictionary) -> String:
	var interval: Variant = score.get("return_interval")
	var mean := "%.2f" % score.mean_return
	return mean if interval == null else mean + " ± %.2f" % ((interval[1] - interval[0]) / 2.0)
