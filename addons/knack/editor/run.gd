@tool
extends Node
## Starts a training command in a Godot of its own, or finds its run on disk, and follows it
## through `status.json` and `control` in the run's folder.

signal changed
## The process that was started here is gone. `failure` is empty if it ended well.
signal ended(failure: String)

const DetachedProcess := preload("detached_process.gd")
const GodotProcess := preload("godot_process.gd")
const VersionedJson := preload("versioned_json.gd")
const RUNS := "res://runs"
const LOG := "log.txt"
const STATUS_VERSION := 1
const POLL_SECONDS := 0.25
## How long a run may take to save before it is killed: on `stop()`, and as the editor closes.
const STOP_MSEC := 30_000
const CLOSE_MSEC := 5_000
## By `state()`; once that is "done", by the reason.
const HEADINGS: Dictionary[String, String] = {
	"starting": "Starting",
	"recording": "Recording clips",
	"waiting": "Training waits for labels",
	"training": "Training",
	"scoring": "Scoring the policy",
	"stopping": "Saving",
	"interrupted": "Interrupted",
	"steps": "Finished",
	"target": "Reached its target",
	"gaming": "Stopped on a warning",
	"no_pattern": "No pattern found",
	"stopped": "Stopped",
	"error": "Failed",
}

var scene_path := ""
## Absolute, or empty while there is no run to follow.
var folder := ""
## The content of `status.json`; empty until there is one.
var status := {}

var _suffix: String
var _child: GodotProcess
var _timer := Timer.new()
var _was_running := false
var _has_reported := false
## Null until it is known.
var _failure: Variant
var _stop_deadline := 0


## Empty if the folder has none. That of a newer Knack has only `problem`.
static func read_status(of_folder: String) -> Dictionary:
	return VersionedJson.read(of_folder.path_join("status.json"), STATUS_VERSION)


## Every folder in the project's `runs`, the one that changed last first.
static func folders_by_age() -> Array[String]:
	var aged := []
	if not DirAccess.dir_exists_absolute(RUNS):
		return []
	for entry in DirAccess.get_directories_at(RUNS):
		var path := ProjectSettings.globalize_path(RUNS).path_join(entry)
		var file := path.path_join("status.json")
		aged.append(
			[FileAccess.get_modified_time(file) if FileAccess.file_exists(file) else INF, path]
		)
	aged.sort_custom(func(a: Array, b: Array) -> bool: return a[0] > b[0])
	var folders: Array[String] = []
	folders.assign(aged.map(func(entry: Array) -> String: return entry[1]))
	return folders


## Of a path in a status. The project may have moved since that was written.
static func file_name(path: String) -> String:
	return path.replace("\\", "/").get_file()


## The runs of a scene are `runs/SCENE_NAME` + `suffix`, numbered as the commands do it. Unless they
## outlive the editor, they are stopped and saved as it closes.
func _init(suffix: String, outlives_editor := false) -> void:
	_suffix = suffix
	_child = DetachedProcess.new() if outlives_editor else GodotProcess.new()
	_child.finished.connect(_on_finished)
	_timer.wait_time = POLL_SECONDS
	_timer.timeout.connect(_poll)
	add_child(_child)
	add_child(_timer)


func _notification(what: int) -> void:
	if what == NOTIFICATION_PREDELETE and _child.is_running() and _child.ends_with_editor():
		_child.finished.disconnect(_on_finished)
		var deadline := Time.get_ticks_msec() + CLOSE_MSEC
		while _child.is_running() and Time.get_ticks_msec() < deadline:
			order("stop")
			OS.delay_msec(20)
			_child.poll()


## Turns to the scene's newest run, if it has one.
func follow_newest(of_scene: String) -> void:
	scene_path = of_scene
	for taken: String in _series().taken:
		if read_status(taken).get("scene") == of_scene:
			follow(taken)
			return
	follow("")


## Turns to the run in that folder, or with an empty path to none.
func follow(run_folder: String) -> void:
	if run_folder != folder:
		_child.let_go()
		_stop_deadline = 0
		_failure = null
	folder = run_folder
	_has_reported = true
	_poll()
	scene_path = status.get("scene", scene_path)
	changed.emit()


## Starts a new run. `command` gets its `--run` from here.
func start(of_scene: String, command: PackedStringArray) -> void:
	scene_path = of_scene
	folder = _series().next
	status = {}
	go_on(command)


## Runs a command on the run that is followed, such as one with `--resume`.
func go_on(command: PackedStringArray) -> void:
	_has_reported = false
	_failure = ""
	if KnackRunFolder.is_training(folder):
		_on_finished("another run is training in %s; stop it first" % folder)
		return
	if _child is DetachedProcess:
		_child.log_file = folder.path_join(LOG)
	_child.start(scene_path, command + PackedStringArray(["--run", folder, "--json"]))
	_poll()


## Also true of a run that was started elsewhere, such as in a terminal.
func is_running() -> bool:
	return _child.is_running() or (not folder.is_empty() and KnackRunFolder.is_training(folder))


## Why it ended badly, or an empty string.
func failure() -> String:
	if is_running() or folder.is_empty():
		return ""
	if status.has("problem"):
		return status.problem
	if _failure == null:
		_failure = ""
		if status.get("state") != "done" or status.get("reason") == "error":
			_failure = DetachedProcess.last_error_in(folder.path_join(LOG))
	return _failure


## A count in the status, or 0.
func number(key: String) -> int:
	return 0 if status.get(key) == null else int(status[key])


func has_file_ending(ending: String) -> bool:
	if folder.is_empty() or not DirAccess.dir_exists_absolute(folder):
		return false
	var has_ending := func(file: String) -> bool: return file.ends_with(ending)
	return Array(DirAccess.get_files_at(folder)).any(has_ending)


## When the status was last written, in Unix time.
func reported_at() -> int:
	return FileAccess.get_modified_time(folder.path_join("status.json"))


func is_own() -> bool:
	return _child.is_running()


## The status's own word, or one that only the panel knows. Without a run it is "none".
func state() -> String:
	if not is_running():
		if not status.has("state"):
			return "error" if failure() else "none"
		return "done" if status.state == "done" else "interrupted"
	if _stop_deadline > 0 or (_has_reported and status.get("state") == "done"):
		return "stopping"
	var reported: String = status.get("state", "starting") if _has_reported else "starting"
	return "scoring" if reported == "training" and status.get("is_scoring", false) else reported


## Whether it ended because it had nothing left to do.
func has_finished() -> bool:
	return status.get("reason") in ["steps", "target", "no_pattern"]


func heading() -> String:
	return HEADINGS.get(status.get("reason", "") if state() == "done" else state(), "")


## Asks the run to save and end.
func stop() -> void:
	if is_running() and _stop_deadline == 0:
		_stop_deadline = Time.get_ticks_msec() + STOP_MSEC
		_poll()
		changed.emit()


func order(word: String) -> void:
	var control := FileAccess.open(folder.path_join("control"), FileAccess.WRITE)
	if control != null:
		control.store_string(word)


## Of a `tune` run, or of one of its snapshots. `kind` is "best", "last" or "baseline".
func policy_file(kind: String, snapshot_steps := 0) -> String:
	var place := folder if snapshot_steps == 0 else "%s/snapshots/%d" % [folder, snapshot_steps]
	var behavior := file_name(status.get("policy", "")).get_basename().get_basename()
	return place.path_join("%s.%s.knack" % [behavior, kind])


func _poll() -> void:
	var before := status
	# Asked first, so that the status of a run that has ended is its last.
	var is_going := is_running()
	status = {} if folder.is_empty() else read_status(folder)
	_has_reported = _has_reported or status.get("state", "done") != "done"
	if not is_going:
		_stop_deadline = 0
	if is_going != _was_running or status != before:
		_was_running = is_going
		changed.emit()
	if is_going:
		_timer.start()
	else:
		_timer.stop()
	if _stop_deadline > 0:
		# Again and again, since a run that is still starting discards what it finds.
		order("stop")
		if Time.get_ticks_msec() > _stop_deadline:
			_kill()


## The folder is still locked, so the process that its status names is still that run.
func _kill() -> void:
	if _child.is_running():
		_child.stop()
	elif number("pid") > 0:
		OS.kill(number("pid"))


func _on_finished(cause: String) -> void:
	_failure = cause
	_poll()
	ended.emit(cause)


## The scene's run folders that are `taken`, newest first, and the `next` one.
func _series() -> Dictionary:
	var series: Callable = KnackRunFolder.new().get("_series")
	var runs := ProjectSettings.globalize_path(RUNS)
	return series.call(runs.path_join(scene_path.get_file().get_basename() + _suffix))
