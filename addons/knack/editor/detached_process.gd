@tool
extends "godot_process.gd"
## A Knack command that goes on when the editor closes. It prints to a file: a pipe would break.

const TAIL_BYTES := 16384

## Set it before `start()`.
var log_file := ""


## Why the command that wrote this log failed, or an empty string.
static func last_error_in(path: String) -> String:
	var reader := new()
	reader.log_file = path
	reader.read_log()
	var error: String = reader.last_error()
	reader.free()
	return error


func read_log() -> void:
	var file := FileAccess.open(log_file, FileAccess.READ)
	if file != null:
		file.seek(maxi(0, file.get_length() - TAIL_BYTES))
		if file.get_position() > 0:
			file.get_line()
		while not file.eof_reached():
			_note(file.get_line().strip_edges())


func ends_with_editor() -> bool:
	return false


func _launch(arguments: PackedStringArray) -> int:
	DirAccess.make_dir_recursive_absolute(log_file.get_base_dir())
	var logging: PackedStringArray = ["--log-file", for_engine(log_file)]
	return OS.create_process(OS.get_executable_path(), logging + arguments)


func _describe_exit(code: int) -> String:
	read_log()
	return super(code)
