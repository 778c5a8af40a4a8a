@tool
extends RefCounted
## Empties a process's pipes on a thread. On Windows each print waits until it has been read, and an
## editor in the background has only a few frames a second.

const NEWLINE := 10
const READ_BYTES := 65536
const IDLE_MSEC := 2

var _pipes: Array[FileAccess]
## For each pipe, the start of a line that has not ended yet.
var _unread: Array[PackedByteArray] = []
var _thread := Thread.new()
## Guards the two variables below it.
var _mutex := Mutex.new()
var _lines := PackedStringArray()
var _is_closed := false


## The pipes must not block. Call `close()` before letting go of it.
func _init(pipes: Array[FileAccess]) -> void:
	_pipes = pipes
	_unread.resize(pipes.size())
	_thread.start(_run)


func take_lines() -> PackedStringArray:
	_mutex.lock()
	var lines := _lines
	_lines = PackedStringArray()
	_mutex.unlock()
	return lines


## Reads what is left, and ends the thread.
func close() -> void:
	_mutex.lock()
	_is_closed = true
	_mutex.unlock()
	if _thread.is_started():
		_thread.wait_to_finish()


func _run() -> void:
	var is_last := false
	while not is_last:
		_mutex.lock()
		is_last = _is_closed
		_mutex.unlock()
		var count := 0
		for index in _pipes.size():
			count += _read(index)
		if count == 0:
			OS.delay_msec(IDLE_MSEC)


## Returns how many bytes came.
func _read(index: int) -> int:
	var fresh := _pipes[index].get_buffer(READ_BYTES)
	if fresh.is_empty():
		return 0
	var bytes := _unread[index] + fresh
	var end := bytes.rfind(NEWLINE) + 1
	_unread[index] = bytes.slice(end)
	_mutex.lock()
	_lines.append_array(bytes.slice(0, end).get_string_from_utf8().split("\n", false))
	_mutex.unlock()
	return fresh.size()
