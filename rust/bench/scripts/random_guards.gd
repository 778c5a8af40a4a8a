extends SceneTree
## Plays the guard's training scene with random actions, and prints its decisions as JSON.
## The argument is DECISIONS,SEED.

const RANDOM_GUARD := """extends "res://examples/guard/guard_agent.gd"
static var decisions := 0
func _manual_action() -> Dictionary:
	decisions += 1
	var move := PackedFloat32Array([randf_range(-1, 1), randf_range(-1, 1)])
	return {"move": move, "look": PackedFloat32Array([randf_range(-1, 1)])}
"""

var _guard := GDScript.new()
var _decisions: int


func _initialize() -> void:
	var terms := OS.get_cmdline_user_args()[0].split_floats(",")
	_decisions = int(terms[0])
	seed(int(terms[1]))
	_guard.source_code = RANDOM_GUARD
	_guard.reload()
	var scene: Node = load("res://examples/guard/guard.tscn").instantiate()
	for agent: RLAgent in scene.find_children("*", "RLAgent"):
		agent.set_script(_guard)
		agent.control_mode = RLAgent.CONTROL_MANUAL
	root.add_child(scene)


func _process(_delta: float) -> bool:
	var made: int = _guard.get("decisions")
	if made < _decisions:
		return false
	print(JSON.stringify({"steps": made}))
	return true
