@tool
extends Node
## Runs a Knack command in a headless Godot of its own, and follows what it prints.

signal printed(line: String)
## `failure` is empty after a success and after `stop()`.
signal finished(failure: String)

const PanelWords := preload("panel_words.gd")
const PipeReader := preload("pipe_reader.gd")
const ERROR_PREFIX := "Knack: error: "

## The last line of JSON that it printed, which is how a command with `--json` ends.
var report := {}

var _pid := -1
var _reader: PipeReader
var _knack_error := ""
var _engine_error := ""


## Godot turns `%20` in its own arguments into a space, so such a path is given from the project's
## folder, which is the editor's working folder.
static func for_engine(path: String) -> String:
	var project := ProjectSettings.globalize_path("res://")
	return "./" + path.trim_prefix(project) if "%20" in project and project in path else path


## Starts a command in a Godot with a window, and lets it go. Returns whether that worked.
static func start_in_window(scene_path: String, command: PackedStringArray) -> bool:
	var project := for_engine(ProjectSettings.globalize_path("res://"))
	var arguments: PackedStringArray = ["--path", project, scene_path, "--", "--knack"]
	return OS.create_process(OS.get_executable_path(), arguments + command) >= 0


func _ready() -> void:
	set_process(is_running())


func _notification(what: int) -> void:
	# Not on leaving the tree, which also happens when the panel is moved.
	if what == NOTIFICATION_PREDELETE and _pid >= 0 and ends_with_editor():
		OS.kill(_pid)
		_close_reader()


func _process(_delta: float) -> void:
	poll()


## Takes in what was printed, and notices the end. It happens by itself in every frame.
func poll() -> void:
	var has_exited := not OS.is_process_running(_pid)
	if _reader != null:
		if has_exited:
			_reader.close()
		for line in _reader.take_lines():
			_note(line.strip_edges())
	if has_exited and is_running():
		_finish(_describe_exit(OS.get_process_exit_code(_pid)))


func is_running() -> bool:
	return _pid >= 0


## `command` is what follows `--knack`. Give paths in it as absolute ones.
func start(scene_path: String, command: PackedStringArray) -> void:
	stop()
	var project := for_engine(ProjectSettings.globalize_path("res://"))
	var arguments: PackedStringArray = ["--headless", "--no-header", "--fixed-fps", "60"]
	arguments.append_array(["--path", project, scene_path, "--", "--knack"])
	_pid = _launch(arguments + command)
	if not is_running():
		finished.emit("Godot could not be started")
		return
	report = {}
	_knack_error = ""
	_engine_error = ""
	set_process(true)


## Kills the process, which gets no chance to save.
func stop() -> void:
	if is_running():
		OS.kill(_pid)
		_finish("")


## Lets the process go on by itself.
func let_go() -> void:
	_pid = -1
	_close_reader()
	set_process(false)


## What the process last complained of, or an empty string.
func last_error() -> String:
	return _knack_error if _knack_error else _engine_error


func ends_with_editor() -> bool:
	return true


## Returns the process's id, or -1.
func _launch(arguments: PackedStringArray) -> int:
	var child := OS.execute_with_pipe(OS.get_executable_path(), arguments, false)
	if child.is_empty():
		return -1
	_reader = PipeReader.new([child.stdio, child.stderr])
	return child.pid


func _close_reader() -> void:
	if _reader != null:
		_reader.close()
		_reader = null


func _note(printed_line: String) -> void:
	var line := PanelWords.of(printed_line)
	if line.begins_with(ERROR_PREFIX):
		_knack_error = line.trim_prefix(ERROR_PREFIX)
	elif "ERROR:" in line and " at exit" not in line:
		_engine_error = line.split("ERROR:", true, 1)[1].strip_edges()
	elif line.begins_with('{"'):
		var json := JSON.new()
		if json.parse(line) == OK:
			report = json.data
	printed.emit(line)


func _describe_exit(code: int) -> String:
	if code == 0:
		return ""
	if not _knack_error.is_empty():
		return _knack_error
	var ending := "Godot ended with exit code %d." % code
	return ending if _engine_error.is_empty() else ending + " Its last error: " + _engine_error


func _finish(failure: String) -> void:
	let_go()
	finished.emit(failure)
