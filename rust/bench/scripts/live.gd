extends SceneTree
## Measures Knack's part of each tick of the guard's scene at 60 Hz, before and after a change from
## play to MODE, and prints JSON. The argument is play|train|stall,SEED,RUN_FOLDER. It needs Linux.

const TICKS_BEFORE := 300
const TICKS_AFTER := 1800
const TICKS_BETWEEN_STALLS := 60
const STALL_USEC := 2000

var _terms := OS.get_cmdline_user_args()[0].split(",", true, 2)
var _before := {"wall_ms": [], "cpu_ms": [], "waits": []}
var _after := _before.duplicate(true)
var _ticks := 0
var _waits: int
var _cpu_nsec: int
var _wall_usec: int


## The first node to run after Knack's coordinator.
class Stopper:
	extends Node
	signal reached

	func _physics_process(_delta: float) -> void:
		reached.emit()


func _initialize() -> void:
	root.add_child(load("res://examples/guard/guard.tscn").instantiate())
	var stopper := Stopper.new()
	stopper.process_physics_priority = -1_000_000
	stopper.reached.connect(_end_tick)
	root.add_child(stopper)
	physics_frame.connect(_begin_tick)


func _begin_tick() -> void:
	_waits = _read_waits()
	_cpu_nsec = _read_cpu_nsec()
	_wall_usec = Time.get_ticks_usec()
	if _terms[0] == "stall" and _ticks >= TICKS_BEFORE and _ticks % TICKS_BETWEEN_STALLS == 0:
		while Time.get_ticks_usec() < _wall_usec + STALL_USEC:
			pass
		OS.delay_usec(100)


func _end_tick() -> void:
	var phase := _before if _ticks < TICKS_BEFORE else _after
	phase.wall_ms.append((Time.get_ticks_usec() - _wall_usec) / 1e3)
	phase.cpu_ms.append((_read_cpu_nsec() - _cpu_nsec) / 1e6)
	phase.waits.append(_read_waits() - _waits)
	_ticks += 1
	if _ticks == TICKS_BEFORE and _terms[0] == "train":
		KnackTrainer.start({"seed": int(_terms[1]), "run": _terms[2]})
	elif _ticks == TICKS_BEFORE + TICKS_AFTER:
		var progress := KnackTrainer.get_progress()
		print(JSON.stringify(progress.merged({"before": _before, "after": _after})))
		quit()


func _read_cpu_nsec() -> int:
	# Reading this file brings the next up to date. Otherwise it moves in steps of up to 10 ms.
	FileAccess.open("/proc/self/stat", FileAccess.READ).get_8()
	var line := FileAccess.open("/proc/thread-self/schedstat", FileAccess.READ).get_line()
	return line.get_slice(" ", 0).to_int()


## How often this thread has gone to sleep. Losing its core to another does not count.
func _read_waits() -> int:
	var status := FileAccess.open("/proc/thread-self/status", FileAccess.READ).get_buffer(16384)
	var rest := status.get_string_from_ascii().get_slice("\nvoluntary_ctxt_switches:", 1)
	return rest.get_slice("\n", 0).to_int()
