extends SceneTree
## Times Knack's part of each tick of the guard's scene at 60 Hz, in play and then in live training,
## and prints JSON. The argument is SEED,RUN_FOLDER; with no folder it goes on playing.
##
## A reset moves an agent's decisions to another tick of the period, so ticks cannot be compared one
## by one. All that a whole period takes beyond its median in play is charged to a single tick.

const PLAYING_TICKS := 300
const TRAINING_TICKS := 1800
const PERIOD := 4

var _milliseconds: Array[float] = []
var _started: int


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
	stopper.reached.connect(_note_tick)
	root.add_child(stopper)
	physics_frame.connect(func() -> void: _started = Time.get_ticks_usec())


func _note_tick() -> void:
	_milliseconds.append((Time.get_ticks_usec() - _started) / 1000.0)
	if _milliseconds.size() == PLAYING_TICKS:
		var terms := OS.get_cmdline_user_args()[0].split(",", true, 1)
		if terms[1]:
			KnackTrainer.start({"seed": int(terms[0]), "run": terms[1]})
	elif _milliseconds.size() == PLAYING_TICKS + TRAINING_TICKS:
		_report()


func _report() -> void:
	var playing := _sorted_periods(0, PLAYING_TICKS)
	var training := _sorted_periods(PLAYING_TICKS, _milliseconds.size())
	var usual := playing[playing.size() >> 1]
	var figures := KnackTrainer.get_progress()
	figures["p99_added_ms"] = training[int(0.99 * training.size())] - usual
	figures["worst_added_ms"] = training[-1] - usual
	figures["playing_ms"] = usual
	print(JSON.stringify(figures))
	quit()


func _sorted_periods(from: int, to: int) -> Array[float]:
	var periods: Array[float] = []
	for first in range(from, to, PERIOD):
		var sum := 0.0
		for tick in PERIOD:
			sum += _milliseconds[first + tick]
		periods.append(sum)
	periods.sort()
	return periods
