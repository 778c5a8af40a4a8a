extends SceneTree
## Lets the sentry play as a game does, with no command, and prints how many rounds it won.

const ROUNDS := 50

var results := []


func _initialize() -> void:
	seed(1)
	var arena: Node = load("res://examples/sentry/arena.tscn").instantiate()
	var note := func(info: Dictionary) -> void: results.append(info.success)
	arena.get_node("Sentry/Agent").episode_ended.connect(note)
	root.add_child(arena)


func _process(_delta: float) -> bool:
	if results.size() == ROUNDS:
		print(JSON.stringify({"successes": results.count(true)}))
	return results.size() == ROUNDS
