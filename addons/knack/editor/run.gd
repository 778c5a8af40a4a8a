@tool
extends Node
## Starts a training command in a Godot of its own, or finds its run on disk, and follows it
## through `status.json` and `control` in the run's folder.

signal changed
## The process that was started here is gone. `failure` is empty if it ended well.
signal ended(failure: String)

const GodotProcess := preload("godot_process.gd")
const RUNS := "res://runs"
const STATUS_VERSION := 1
const POLL_SECONDS := 0.25
## A run rewrites its status all the time, so one that has been silent this long is gone.
const SILENCE_SECONDS := 10
## How long a run may take to save before it is killed: on `stop()`, and as the editor closes.
const STOP_MSEC := 30_000
const CLOSE_MSEC := 5_000

var scene_path := ""
## Absolute, or empty while there is no run to follow.
var folder := ""
## The content of `status.json`; empty until there is one.
var status := {}

var _suffix: String
var _child := GodotProcess.new()
var _timer := Timer.new()
var _was_running := false
var _has_reported := false
var _ended_at := 0
var _stop_deadline := 0


## The runs of a scene are `runs/SCENE_NAME` + `suffix`, numbered as the commands do it.
func _init(suffix: String) -> void:
	_suffix = suffix
	_child.finished.connect(_on_finished)
	_timer.wait_time = POLL_SECONDS
	_timer.timeout.connect(_poll)
	add_child(_child)
	add_child(_timer)


func _notification(what: int) -> void:
	if what == NOTIFICATION_PREDELETE and _child.is_running():
		_child.finished.disconnect(_on_finished)
		var deadline := Time.get_ticks_msec() + CLOSE_MSEC
		while _child.is_running() and Time.get_ticks_msec() < deadline:
			order("stop")
			OS.delay_msec(20)
			_child.poll()


## Turns to the scene's newest run, if it has one.
func follow_newest(of_scene: String) -> void:
	scene_path = of_scene
	folder = ""
	for number in range(_highest_number(), 0, -1):
		if _read_status(_numbered(number)).get("scene") == of_scene:
			folder = _numbered(number)
			break
	_has_reported = true
	_poll()
	changed.emit()


## Starts a new run. `command` gets its `--run` from here.
func start(of_scene: String, command: PackedStringArray) -> void:
	scene_path = of_scene
	folder = _numbered(_highest_number() + 1)
	status = {}
	go_on(command)


## Runs a command on the run that is followed, such as one with `--resume`.
func go_on(command: PackedStringArray) -> void:
	_has_reported = false
	_child.start(scene_path, command + PackedStringArray(["--run", folder, "--json"]))
	_poll()


## Also true of a run that was started elsewhere, such as in a terminal.
func is_running() -> bool:
	if _child.is_running():
		return true
	if status.get("state", "done") == "done":
		return false
	var written_at := reported_at()
	var is_fresh := Time.get_unix_time_from_system() - written_at < SILENCE_SECONDS
	return is_fresh and written_at > _ended_at


## When the status was last written, in Unix time.
func reported_at() -> int:
	return FileAccess.get_modified_time(folder.path_join("status.json"))


func is_own() -> bool:
	return _child.is_running()


## The status's own word, or "starting", "stopping", "interrupted", or "none" without a run.
func state() -> String:
	if not is_running():
		return "none" if status.is_empty() else "done" if status.state == "done" else "interrupted"
	if _stop_deadline > 0 or (_has_reported and status.get("state") == "done"):
		return "stopping"
	return status.get("state", "starting") if _has_reported else "starting"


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


## The policy of a snapshot, or with 0 the latest. The project may have moved since the status.
func policy_file(snapshot_steps := 0) -> String:
	var place := folder if snapshot_steps == 0 else "%s/snapshots/%d" % [folder, snapshot_steps]
	return place.path_join(str(status.get("policy", "")).replace("\\", "/").get_file())


func _poll() -> void:
	var before := status
	status = {} if folder.is_empty() else _read_status(folder)
	_has_reported = _has_reported or status.get("state", "done") != "done"
	var is_going := is_running()
	if not is_going:
		_stop_deadline = 0
	if is_going != _was_running or status != before:
		_was_running = is_going
		changed.emit()
	# A run from elsewhere that has gone silent may only be busy.
	if is_going or state() == "interrupted":
		_timer.start()
	else:
		_timer.stop()
	if _stop_deadline > 0:
		# Again and again, since a run that is still starting discards what it finds.
		order("stop")
		if Time.get_ticks_msec() > _stop_deadline:
			_child.stop()


func _on_finished(failure: String) -> void:
	_ended_at = int(Time.get_unix_time_from_system())
	_poll()
	ended.emit(failure)


func _read_status(of_folder: String) -> Dictionary:
	var json := JSON.new()
	var text := FileAccess.get_file_as_string(of_folder.path_join("status.json"))
	if json.parse(text) != OK or json.data is not Dictionary:
		return {}
	return json.data if json.data.get("version") == STATUS_VERSION else {}


func _stem() -> String:
	return scene_path.get_file().get_basename() + _suffix


func _numbered(number: int) -> String:
	var ending := "" if number == 1 else "-%d" % number
	return ProjectSettings.globalize_path(RUNS).path_join(_stem() + ending)


func _highest_number() -> int:
	var highest := 0
	if DirAccess.dir_exists_absolute(RUNS):
		for entry in DirAccess.get_directories_at(RUNS):
			var ending := "1" if entry == _stem() else entry.trim_prefix(_stem() + "-")
			if ending != entry and ending.is_valid_int() and ending.length() < 5:
				highest = maxi(highest, ending.to_int())
	return highest
