@tool
extends RefCounted
## The open scene's agents of Godot RL Agents, and the KnackSync that holds their policies.

const DEFAULT_BEHAVIOR := "shared_policy"
## The `control_mode` of a controller that a person or an ONNX model plays.
const NOT_LEARNING: Array[int] = [1, 3]


## They join their group only in a running game, so here they are known by their methods.
static func controllers(root: Node) -> Array[Node]:
	var is_learner := func(node: Node) -> bool:
		var mode: Variant = node.get("control_mode")
		var is_controller := node.has_method("get_obs") and node.has_method("set_action")
		return is_controller and not (mode is int and mode in NOT_LEARNING)
	var nodes := root.find_children("*")
	nodes.append(root)
	return nodes.filter(is_learner)


static func behavior_of(controller: Node) -> String:
	var policy_name: Variant = controller.get("policy_name")
	return str(policy_name) if policy_name else DEFAULT_BEHAVIOR


static func find_sync() -> KnackSync:
	for node in EditorInterface.get_edited_scene_root().get_children():
		if node is KnackSync:
			return node
	return null


## Adds to the open action: `policy` takes the place of any that has its behavior.
static func add_policy(policy: KnackPolicy, history: EditorUndoRedoManager) -> void:
	var root := EditorInterface.get_edited_scene_root()
	var sync := find_sync()
	if sync == null:
		sync = KnackSync.new()
		history.add_do_method(root, "add_child", sync, true)
		history.add_do_property(sync, "owner", root)
		history.add_do_reference(sync)
		history.add_undo_method(root, "remove_child", sync)
	var is_another := func(other: KnackPolicy) -> bool:
		return other != null and other.get_behavior() != policy.get_behavior()
	var policies := sync.trained_policies.filter(is_another)
	policies.append(policy)
	history.add_do_property(sync, "trained_policies", policies)
	history.add_undo_property(sync, "trained_policies", sync.trained_policies)
