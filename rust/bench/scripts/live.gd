extends SceneTree
## Measures Knack's part of each tick of the guard's scene at 60 Hz, after a change from play to
## MODE, and prints JSON. The argument is play|train|stall,SEED,FOLDER. It needs Linux.
## FOLDER holds a run called `untrained`, whose policy the guards play.

const WARM_UP_TICKS := 300
const TICKS := 1800
const TICKS_BETWEEN_STALLS := 60
## A stall computes for this long, and then sleeps as long.
const STALL_USEC := 2000

var _terms := OS.get_cmdline_user_args()[0].split(",", true, 2)
var _tick := -WARM_UP_TICKS
var _tick_ms: Array[float] = []
var _waits := 0
var _start: Clocks
var _waits_at_start: int


## The first node to run after Knack's coordinator.
class Stopper:
	extends Node
	signal reached

	func _physics_process(_delta: float) -> void:
		reached.emit()


## A reading of this thread's clocks.
class Clocks:
	var cpu_ms: float
	## The wall clock, without the time in which other threads kept this one from a core.
	var own_ms: float

	func _init() -> void:
		# Reading this file brings the next up to date. Otherwise it moves in steps of up to 10 ms.
		FileAccess.open("/proc/self/stat", FileAccess.READ).get_8()
		var file := FileAccess.open("/proc/thread-self/schedstat", FileAccess.READ)
		var nsec := file.get_line().split_floats(" ")
		cpu_ms = nsec[0] / 1e6
		own_ms = Time.get_ticks_usec() / 1e3 - nsec[1] / 1e6


func _initialize() -> void:
	seed(int(_terms[1]))
	var scene: Node = load("res://examples/guard/guard.tscn").instantiate()
	for agent: RLAgent in scene.find_children("*", "RLAgent"):
		agent.trained_policy = load(_terms[2] + "/untrained/default.last.knack")
		if _terms[0] != "train":
			agent.settings = agent.settings if agent.settings else KnackSettings.new()
			agent.settings.action_noise = 1.0
	root.add_child(scene)
	var stopper := Stopper.new()
	stopper.process_physics_priority = -1_000_000
	stopper.reached.connect(_end_tick)
	root.add_child(stopper)
	physics_frame.connect(_begin_tick)


func _begin_tick() -> void:
	_waits_at_start = _read_waits()
	_start = Clocks.new()
	if _terms[0] == "train" and _tick == 0:
		KnackTrainer.start({"seed": int(_terms[1]), "run": _terms[2] + "/live"})
	elif _terms[0] == "stall" and _tick > 0 and _tick % TICKS_BETWEEN_STALLS == 0:
		var until := Time.get_ticks_usec() + STALL_USEC
		while Time.get_ticks_usec() < until:
			pass
		OS.delay_usec(STALL_USEC)


func _end_tick() -> void:
	var end := Clocks.new()
	if _tick >= 0:
		var waits := _read_waits() - _waits_at_start
		var cpu_ms := end.cpu_ms - _start.cpu_ms
		# CPU time alone would hide a wait for a lock or a disk.
		_tick_ms.append(maxf(cpu_ms, end.own_ms - _start.own_ms) if waits > 0 else cpu_ms)
		_waits += waits
	_tick += 1
	if _tick == TICKS:
		var figures := {"tick_ms": _tick_ms, "waits": _waits}
		print(JSON.stringify(KnackTrainer.get_progress().merged(figures)))
		quit()


## How often this thread has gone to sleep. Losing its core to another thread does not count.
func _read_waits() -> int:
	var status := FileAccess.open("/proc/thread-self/status", FileAccess.READ).get_buffer(16384)
	var rest := status.get_string_from_ascii().get_slice("\nvoluntary_ctxt_switches:", 1)
	return rest.get_slice("\n", 0).to_int()
