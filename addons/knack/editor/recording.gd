@tool
extends Node
## Records clips of the open scene in the background, and tells how that is going.

signal running_changed(is_running: bool)

const GodotProcess := preload("godot_process.gd")
const OpenScene := preload("open_scene.gd")
const StatusBar := preload("status_bar.gd")
const Wording := preload("../viewer/wording.gd")
const Workspace := preload("workspace.gd")
const CLIPS := 60
const WARNING_PREFIX := "WARNING: "

var _workspace: Workspace
var _status: StatusBar
var _child := GodotProcess.new()
var _scene_name := ""
var _clips_before := 0
var _clips_reported := 0
var _count_in_line := RegEx.create_from_string(r"^(?:Recorded|Added) (\d+) ")
var _warnings: PackedStringArray = []


func _init(workspace: Workspace, status: StatusBar) -> void:
	_workspace = workspace
	_status = status
	workspace.changed.connect(_show_progress)
	workspace.opened.connect(_child.stop)
	status.stop_pressed.connect(_child.stop)
	_child.printed.connect(_on_printed)
	_child.finished.connect(_on_finished)
	add_child(_child)


func start() -> void:
	var scene_path := OpenScene.path()
	if scene_path.is_empty():
		_status.show_failure("Open a saved scene with an RLAgent in it, then record.")
		return
	OpenScene.save_as_play_does()
	_scene_name = scene_path.get_file()
	_clips_before = _workspace.library.get_clip_count()
	_clips_reported = 0
	_warnings.clear()
	running_changed.emit(true)
	var folder := _workspace.library.get_folder()
	_child.start(scene_path, ["record", "--library", folder, "--clips", str(CLIPS)])
	_show_progress()


func _new_clips() -> int:
	# The library shows them sooner, but a full one makes room for each and does not grow.
	return maxi(_workspace.library.get_clip_count() - _clips_before, _clips_reported)


func _show_progress() -> void:
	if _child.is_running():
		var message := "Recording %s: %d of %d clips" % [_scene_name, _new_clips(), CLIPS]
		_status.show_progress(message, float(_new_clips()) / CLIPS)


func _on_printed(line: String) -> void:
	var count := _count_in_line.search(line)
	if count:
		_clips_reported = count.get_string(1).to_int()
	elif line.begins_with(WARNING_PREFIX) and "Knack" in line:
		_warnings.append(line.trim_prefix(WARNING_PREFIX).trim_prefix("Knack: "))


func _on_finished(failure: String) -> void:
	running_changed.emit(false)
	_workspace.refresh()
	var news := "Added %s of %s." % [Wording.counted(_new_clips(), "clip"), _scene_name]
	if not failure.is_empty():
		_status.show_failure(Wording.sentence("Recording %s failed: %s" % [_scene_name, failure]))
	elif _warnings.is_empty():
		_status.show_success(news)
	else:
		_status.show_warning(news + " " + Wording.sentence("\n".join(_warnings)))
