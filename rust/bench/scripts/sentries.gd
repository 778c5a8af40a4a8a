extends SceneTree
## Plays 100 sentries, which all decide in every tick, and prints the time of their inference as
## JSON.

const SENTRIES := 100
const WARM_UP_TICKS := 200
const TICKS := 3000

var _milliseconds: Array[float] = []


func _initialize() -> void:
	var arena: PackedScene = load("res://examples/sentry/arena.tscn")
	for index in SENTRIES:
		var copy := arena.instantiate()
		var agent: RLAgent = copy.get_node("Sentry/Agent")
		agent.decision_period = 0
		physics_frame.connect(agent.request_decision)
		root.add_child(copy)


func _physics_process(_delta: float) -> bool:
	if Engine.get_physics_frames() > WARM_UP_TICKS:
		_milliseconds.append(Performance.get_custom_monitor("Knack/inference_ms"))
	if _milliseconds.size() < TICKS:
		return false
	_milliseconds.sort()
	print(JSON.stringify({"inference_ms": _milliseconds[TICKS >> 1]}))
	return true
