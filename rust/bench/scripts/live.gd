extends SceneTree
## Times Knack's part of each tick of the guard's scene at 60 Hz, in play and then in live training,
## and prints JSON. Added time is that beyond the same tick of a decision period in play, at its
## median. The argument is SEED,RUN_FOLDER.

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
		KnackTrainer.start({"seed": int(terms[0]), "run": terms[1]})
	elif _milliseconds.size() == PLAYING_TICKS + TRAINING_TICKS:
		_report()


func _report() -> void:
	var usual: Array[float] = []
	for phase in PERIOD:
		var ticks := range(phase, PLAYING_TICKS, PERIOD)
		var alike := ticks.map(func(tick: int) -> float: return _milliseconds[tick])
		alike.sort()
		usual.append(alike[alike.size() >> 1])
	var added: Array[float] = []
	for tick in range(PLAYING_TICKS, _milliseconds.size()):
		added.append(_milliseconds[tick] - usual[tick % PERIOD])
	added.sort()
	var figures := KnackTrainer.get_progress()
	figures["p99_added_ms"] = added[int(0.99 * added.size())]
	figures["worst_added_ms"] = added[-1]
	figures["playing_ms"] = usual.max()
	print(JSON.stringify(figures))
	quit()
