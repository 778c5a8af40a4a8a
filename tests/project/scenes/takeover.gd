extends Node2D
## A game for Godot RL Agents. Unless VARIANT says otherwise, two policies learn beside a person.

const Older = preload("takeover/older.gd")
const Seeing = preload("takeover/seeing.gd")
const Newer = preload("takeover/newer.gd")
const Sync = preload("takeover/slow_sync.gd")
const SHIPPED_TICKS = 600

var variant = OS.get_environment("VARIANT")
var ticked_at = -1
var person = Newer.new()
var agents = []


func _enter_tree():
	var is_plain = variant in ["older", "image"] or variant.ends_with("model")
	for index in 8:
		agents.append({"older": Older, "image": Seeing}.get(variant, Newer).new())
		if not is_plain and index % 2 == 1:
			agents[-1].policy_name = "mirrored"
			agents[-1].mirror = -1.0
			agents[-1].control_mode = 2
		add_child(agents[-1], true)
	person.control_mode = 1
	person.done = true
	add_child(person)
	var sync = Sync.new()
	sync.action_repeat = 3
	sync.speed_up = 4.0
	if variant.ends_with("model"):
		sync.control_mode = 2
		sync.deterministic_inference = not variant.contains("drawn")
		sync.onnx_model_path = OS.get_environment("PWD").path_join("model.onnx")
	add_child(sync)
	if variant.begins_with("shipped"):
		seed(1)
		add_child(make_knack_sync())


func make_knack_sync():
	var node = KnackSync.new()
	for behavior in [] if variant.ends_with("model") else ["mirrored", "shared_policy"]:
		var path = OS.get_environment("PWD").path_join("r/%s.best.knack" % behavior)
		node.trained_policies.append(load(path))
	return node


func _physics_process(_delta):
	if variant.begins_with("shipped") and Engine.get_physics_frames() == SHIPPED_TICKS:
		var seen = {"modes": [agents[0].control_mode, person.done, person.heuristic], "actions": []}
		for agent in agents:
			seen.actions += agent.history
		print("shipped: ", JSON.stringify(seen))
		get_tree().quit()
