@tool
extends "../page.gd"
## Trains the open scene in a Godot of its own, charts its runs, and gives it the result.

const BehaviorMenu := preload("../behavior_menu.gd")
const Charts := preload("charts.gd")
const EvaluationDialog := preload("evaluation_dialog.gd")
const GodotProcess := preload("../godot_process.gd")
const Look := preload("../../viewer/look.gd")
const Notice := preload("../../viewer/notice.gd")
const PolicyUse := preload("../policy_use.gd")
const Progress := preload("progress.gd")
const Run := preload("../run.gd")
const RunList := preload("run_list.gd")
const Setup := preload("../setup/setup.gd")
const TournamentDialog := preload("tournament_dialog.gd")
const WorkersMenu := preload("workers_menu.gd")
const REFRESH_SECONDS := 1.0
const LIST_WIDTH := 190
const EXPLANATION := (
	"Press Train. The scene runs in the background, much faster than in play, and goes on if you "
	+ "close the editor. The Audit page checks its reward first."
)
const FIRST_STEP := (
	"Open a level, select its character in the Scene dock, and press this button. Knack reads the "
	+ "character's script, and adds an agent with actions and sensors."
)

var _run := Run.new("", true)
## For each run on the charts: the size of its log, and the curves that were read from that.
var _curves: Dictionary[String, Array] = {}

var _behavior := BehaviorMenu.new()
var _steps: SpinBox
var _workers := WorkersMenu.new()
var _train: Button
var _stop: Button
var _resume: Button
var _carry_on: Button
var _watch: Button
var _evaluate: Button
var _use: Button
var _set_up: Button
var _evaluation := EvaluationDialog.new()
var _tournament := TournamentDialog.new()
var _side := VBoxContainer.new()
var _list := RunList.new()
var _progress := Progress.new()
var _charts := Charts.new()
var _notice := Notice.new()
var _timer := Timer.new()


func _init() -> void:
	tools.alignment = ALIGNMENT_END
	tools.add_child(_workers)
	_steps = Look.add_number(tools, "steps", 1000, 1_000_000_000)
	_steps.tooltip_text = "How long to train, in decisions of all agents together"
	_train = _add_button(tools, "Train", "Start a new run on the open scene", _start)
	_stop = _add_button(tools, "Stop", "Save and stop. You can resume later.", _run.stop)
	_resume = _add_button(tools, "Resume", "Go on from the last save", _go_on)
	var tooltip := "Start a new run from this run's best policy, after any edit of the scene"
	_carry_on = _add_button(tools, "Carry On", tooltip, _start_from_run)
	_side.add_child(_list)
	_side.add_child(_behavior)
	var row := Look.add_row(_side)
	_watch = _add_button(row, "Watch", "Play the newest policy at normal speed", _start_watching)
	_evaluate = _add_button(
		row, "Evaluate", "Score the best policy beside baselines", _ask_to_evaluate
	)
	_watch.size_flags_horizontal = SIZE_EXPAND_FILL
	_evaluate.size_flags_horizontal = SIZE_EXPAND_FILL
	_set_up = Look.add_text_button(_notice, Setup.TITLE, "For the selected node")
	_set_up.size_flags_horizontal = SIZE_SHRINK_CENTER
	_use = _add_button(_side, "Use This Policy", "Give the best policy to the agents", _use_policy)

	var columns := HBoxContainer.new()
	var main := VBoxContainer.new()
	columns.size_flags_vertical = SIZE_EXPAND_FILL
	main.size_flags_horizontal = SIZE_EXPAND_FILL
	for child: Node in [_progress, _charts, _notice]:
		main.add_child(child)
	columns.add_child(_side)
	columns.add_child(main)
	for child: Node in [columns, _run, _timer, _evaluation, _tournament]:
		add_child(child)
	_timer.wait_time = REFRESH_SECONDS
	_timer.timeout.connect(_refresh)
	_run.changed.connect(_show)
	_run.ended.connect(_refresh.unbind(1))
	_list.chosen.connect(_follow)
	_list.ticks_changed.connect(_show)
	_behavior.item_selected.connect(_show.unbind(1))
	visibility_changed.connect(_on_visibility_changed, CONNECT_DEFERRED)


func _ready() -> void:
	# Under the older key, 1 left the number to Knack.
	var older: int = workspace.recall("workers", 1)
	var count: int = workspace.recall("worker_count", older if older > 1 else 0)
	_workers.selected = mini(count, _workers.item_count - 1)
	var setup := Setup.new(status_bar)
	add_child(setup)
	_set_up.pressed.connect(setup.start)
	setup.applied.connect(wanted.emit)
	setup.applied.connect(_show)


func _notification(what: int) -> void:
	if what == NOTIFICATION_THEME_CHANGED:
		_side.custom_minimum_size.x = Look.scaled(self, LIST_WIDTH)
		_train.icon = get_theme_icon("Play", "EditorIcons")
		_stop.icon = get_theme_icon("Stop", "EditorIcons")
		_resume.icon = get_theme_icon("DebugContinue", "EditorIcons")
		_watch.icon = get_theme_icon("GuiVisibilityVisible", "EditorIcons")


func uses_library() -> bool:
	return false


func _add_button(parent: Control, text: String, tooltip: String, action: Callable) -> Button:
	var button := Look.add_text_button(parent, text, tooltip)
	button.name += "Run"
	button.pressed.connect(action)
	return button


func _on_visibility_changed() -> void:
	if is_visible_in_tree():
		_timer.start()
		_refresh()
	else:
		_timer.stop()


func _turn_to_scene() -> void:
	_steps.value = OpenScene.steps()
	_list.refresh(OpenScene.path(), "")
	_follow(_list.most_current())


func _refresh() -> void:
	_list.refresh(OpenScene.path(), _run.folder)
	if _run.folder.is_empty() and _list.most_current():
		_follow(_list.most_current())
	_show()


func _follow(folder: String) -> void:
	_run.follow(folder)
	_refresh()


func _show() -> void:
	if not is_visible_in_tree():
		return
	var has_run := not _run.folder.is_empty()
	var is_running := _run.is_running()
	var is_own_kind: bool = _run.status.get("command", "train") == "train"
	_side.visible = has_run
	_progress.visible = has_run
	_stop.visible = is_running
	_stop.disabled = _run.state() == "stopping"
	_train.visible = not is_running
	_steps.visible = not is_running
	_workers.visible = not is_running
	_resume.visible = not is_running and is_own_kind and _run.has_file_ending(".checkpoint")
	_watch.disabled = not _run.has_file_ending(".best.knack")
	_use.disabled = _watch.disabled
	_evaluate.disabled = _watch.disabled
	_carry_on.visible = not is_running and not _watch.disabled
	_show_charts()
	_progress.show_run(_run, _about())
	_charts.visible = not _charts.is_empty()
	_notice.visible = not _charts.visible
	if _notice.visible:
		_explain(is_running)


## What the run's status says of the chosen behavior.
func _about() -> Dictionary:
	return _run.status.get("behaviors", {}).get(_behavior.chosen(), _run.status)


func _explain(is_running: bool) -> void:
	_set_up.visible = not is_running and OpenScene.learners().is_empty()
	if is_running:
		_notice.say("Gathering experience", "The charts appear after the first update.")
	elif _set_up.visible:
		_notice.say("Train a character", FIRST_STEP)
	elif OpenScene.path().is_empty():
		_notice.say("Train a character", "Save the scene first: training runs the saved file.")
	else:
		_notice.say("Train " + OpenScene.path().get_file(), EXPLANATION)


func _show_charts() -> void:
	var curves: Dictionary[String, Array] = {}
	for folder: String in _list.shown_folders():
		# On Windows the editor cannot open a file that is being written.
		var metrics := folder.path_join("metrics.jsonl")
		var length := FileAccess.get_size(metrics) if FileAccess.file_exists(metrics) else 0
		var is_known: bool = folder in _curves and _curves[folder][0] == length
		curves[folder] = (
			_curves[folder] if is_known else [length, KnackRunFolder.read_curves(folder)]
		)
	_curves = curves
	_behavior.offer(curves[_run.folder][1].keys() if _run.folder in curves else [])
	var runs: Array[Dictionary] = []
	for folder in curves:
		var of_behavior: Dictionary = curves[folder][1].get(_behavior.chosen(), {})
		if folder == _run.folder and _run.state() == "done":
			of_behavior = Charts.with_figure(of_behavior, _about())
		var can_succeed: bool = folder == _run.folder and _about().get("can_succeed", false)
		runs.append(
			{"curves": of_behavior, "color": _list.color_of(folder), "can_succeed": can_succeed}
		)
	_charts.show_runs(runs)


## Readies the page for a run, and gives the start of its command line.
func _prepare() -> PackedStringArray:
	OpenScene.save_as_play_does()
	status_bar.dismiss()
	workspace.remember("worker_count", _workers.selected)
	return PackedStringArray(["train"]) + _workers.options()


func _start(more: PackedStringArray = []) -> void:
	if OpenScene.path().is_empty():
		status_bar.show_failure("Save the scene first: training runs the saved file.")
		return
	var command := _prepare() + more
	command.append_array(["--steps", str(Look.read_number(_steps))])
	command.append_array(["--seed", str(randi() % 10_000)])
	_run.start(OpenScene.path(), command)
	_refresh()


func _start_from_run() -> void:
	_start(["--start-from", _run.folder])


func _ask_to_evaluate() -> void:
	if _about().get("rating") != null:
		_tournament.ask(_run.folder, _run.scene_path)
	else:
		_evaluation.ask(_run.folder, _run.scene_path)


## A run that has had its steps gets that many more.
func _go_on() -> void:
	var command := _prepare()
	command.append("--resume")
	if _run.has_finished():
		command.append_array(["--steps", str(_run.number("steps") + Look.read_number(_steps))])
	_run.go_on(command)
	_refresh()


func _start_watching() -> void:
	var command: PackedStringArray = ["play", "--run", _run.folder, "--follow", "--overlay"]
	if not GodotProcess.start_in_window(_run.scene_path, command):
		status_bar.show_failure("Godot could not be started.")


func _use_policy() -> void:
	var behavior := _behavior.chosen()
	var file := _run.folder.path_join(Run.file_name(_about().get("policy", "")))
	var suffix := "-" + behavior.validate_filename() if _behavior.visible else ""
	var ladder: Dictionary[String, String] = {}
	if _about().get("ladder") != null:
		for rung: String in _about().ladder:
			ladder[rung] = _run.folder.path_join(Run.file_name(_about().ladder[rung].policy))
	PolicyUse.give(file, _run.scene_path, behavior, suffix, status_bar, ladder)
