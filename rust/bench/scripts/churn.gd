extends SceneTree
## Keeps 64 cartpoles, each with a recorder, and keeps replacing one. The library's folder is in
## the environment, since the arguments are Knack's.

const ARENAS := 64
const TICKS_BETWEEN_DEATHS := 8

var _arena: PackedScene = load("res://examples/cartpole/arena.tscn")
var _level := Node2D.new()


func _initialize() -> void:
	for _index in ARENAS:
		_spawn()
	root.add_child(_level)


func _physics_process(_delta: float) -> bool:
	if Engine.get_physics_frames() % TICKS_BETWEEN_DEATHS == 0:
		_level.get_child(randi_range(0, ARENAS - 1)).free()
		_spawn()
	return false


func _spawn() -> void:
	var arena := _arena.instantiate()
	var recorder := TrajectoryRecorder.new()
	recorder.library = OS.get_environment("LIBRARY")
	recorder.max_megabytes = 4.0
	recorder.arena = arena
	arena.get_node("Cart/Agent").add_child(recorder)
	_level.add_child(arena)
