extends SceneTree
## Times whole ticks of many cartpoles, and prints one's share as JSON. Either Knack drives them, or
## a loop that calls the same hooks. The argument is knack|script,AGENTS,SEED.

const Agent := preload("res://examples/cartpole/cartpole_agent.gd")
const WARM_UP_TICKS := 20
const DECISIONS := 600_000

var _count: int
var _looped: Array[Agent] = []
var _ticks := 0
var _started: int


func _initialize() -> void:
	var terms := OS.get_cmdline_user_args()[0].split(",")
	_count = int(terms[1])
	seed(int(terms[2]))
	var arena: PackedScene = load("res://examples/cartpole/arena.tscn")
	for index in _count:
		var copy := arena.instantiate()
		var agent: Agent = copy.get_node("Cart/Agent")
		if terms[0] == "script":
			# Outside the tree Knack does not know of it.
			agent.cart = agent.get_parent()
			agent.owner = null
			agent.cart.remove_child(agent)
			_looped.append(agent)
		root.add_child(copy)


func _physics_process(_delta: float) -> bool:
	for agent in _looped:
		var seen := agent._observe()
		agent._act({"push": 1 if seen[2] + 0.3 * seen[3] > 0.0 else 0})
		if _ticks % 500 == 0:
			agent._reset()
	_ticks += 1
	if _ticks == WARM_UP_TICKS:
		_started = Time.get_ticks_usec()
	var decisions := (_ticks - WARM_UP_TICKS) * _count
	if decisions < DECISIONS:
		return false
	print(JSON.stringify({"agent_us": float(Time.get_ticks_usec() - _started) / decisions}))
	for agent in _looped:
		agent.free()
	return true
