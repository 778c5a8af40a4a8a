@tool
extends "command_dialog.gd"
## Scores a run's best policy on fresh episodes, beside the baselines, in any scene.

const SIZE := Vector2(700, 360)
const EPISODES := 50
const SKILLS := "1,0.75,0.5,0.25,0"
const COLUMNS: Array[String] = ["Player", "Return", "Success", "Episode length"]
const CAPTION := "Fresh episodes, played as in your game. The true mean is very likely within ±."

var _scene: Button
var _episodes: SpinBox
var _snapshots := CheckBox.new()
var _skills := CheckBox.new()


func _init() -> void:
	super(CAPTION)
	name = "Evaluation"
	_scene = Look.add_button(
		_row, "Scene", "Choose another scene, to test on a level that it has not seen"
	)
	_scene.clip_text = true
	_scene.size_flags_horizontal = Control.SIZE_EXPAND_FILL
	_scene.pressed.connect(
		EditorInterface.popup_quick_open.bind(_use_scene, [&"PackedScene"] as Array[StringName])
	)
	_episodes = Look.add_number(_row, "episodes", 1, 100_000)
	_episodes.value = EPISODES
	_add_option(_snapshots, "Snapshots", "Also score the policies that the run has kept")
	_add_option(_skills, "Skills", "Score five settings of the skill dial")
	Look.add_text_button(_row, "Score Again", "").pressed.connect(_score)
	_set_columns(COLUMNS)


func ask(run_folder: String, scene_path: String) -> void:
	_folder = run_folder
	title = "Evaluate " + run_folder.get_file()
	_scene.icon = get_theme_icon("PackedScene", "EditorIcons")
	_snapshots.disabled = not DirAccess.dir_exists_absolute(run_folder.path_join("snapshots"))
	popup_centered_clamped(SIZE * _table.get_theme_default_base_scale(), 0.9)
	_use_scene(scene_path)


## An empty path means that the choice was cancelled.
func _use_scene(path: String) -> void:
	if path:
		_scene_path = path
		_scene.text = path.get_file()
		_score()


func _score() -> void:
	var command: PackedStringArray = ["eval", "--baselines"]
	command.append_array(["--episodes", str(Look.read_number(_episodes))])
	if _snapshots.button_pressed and not _snapshots.disabled:
		command.append("--snapshots")
	if _skills.button_pressed:
		command.append_array(["--skill", SKILLS])
	_run(command)


func _show_players(players: Array) -> void:
	var root := _table.create_item()
	for player: Dictionary in players:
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
