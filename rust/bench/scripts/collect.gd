extends SceneTree
## Records cartpoles until it is killed, and prints each clip that is stored. Or it labels them, in
## a library so small that unlabelled clips keep being removed, and prints each label that is
## stored. The arguments are clips|labels and the library's folder.

const CLIPS_FOR_EACH_LABEL := 40

var _library: KnackLibrary
var _fresh: PackedStringArray = []


func _initialize() -> void:
	var terms := OS.get_cmdline_user_args()
	var scene: Node = load("res://examples/cartpole/cartpole.tscn").instantiate()
	_library = KnackLibrary.open(terms[1])
	for agent in scene.find_children("*", "RLAgent"):
		var recorder := TrajectoryRecorder.new()
		recorder.library = terms[1]
		recorder.max_megabytes = 1.0 if terms[0] == "labels" else 10000.0
		recorder.clip_saved.connect(_label if terms[0] == "labels" else _announce)
		agent.add_child(recorder)
	root.add_child(scene)


func _announce(clip: String) -> void:
	print("clips ", clip)


func _label(clip: String) -> void:
	_fresh.append(clip)
	if _fresh.size() == CLIPS_FOR_EACH_LABEL:
		var label := _library.add_label(_fresh[-2], _fresh[-1], "skip")
		print(label.error if label.has("error") else "labels " + label.id)
		_fresh.clear()
