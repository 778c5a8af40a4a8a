@tool
extends RefCounted
## The scene that is being edited, and its agents.

const Takeover := preload("takeover.gd")
const RIVAL_STEPS := 5_000_000


## Empty if no scene is open, or if it was never saved.
static func path() -> String:
	var root := EditorInterface.get_edited_scene_root()
	return "" if root == null else root.scene_file_path


static func save_as_play_does() -> void:
	if EditorInterface.get_editor_settings().get_setting("run/auto_save/save_before_running"):
		EditorInterface.save_all_scenes()


## The agents that a run would train, in instanced scenes too, and those of Godot RL Agents.
static func learners() -> Array[Node]:
	var root := EditorInterface.get_edited_scene_root()
	if root == null:
		return []
	var agents := root.find_children("*", "RLAgent")
	if root is RLAgent:
		agents.append(root)
	var learning := [RLAgent.CONTROL_AUTO, RLAgent.CONTROL_TRAIN]
	var learns := func(agent: Node) -> bool: return agent.get("control_mode") in learning
	return agents.filter(learns) + Takeover.controllers(root)


static func behavior_of(agent: Node) -> String:
	return agent.get("behavior") if agent is RLAgent else Takeover.behavior_of(agent)


static func learners_of(behavior: String) -> Array[Node]:
	return learners().filter(func(agent: Node) -> bool: return behavior_of(agent) == behavior)


## Those of a behavior's agents, or with no name of any; the defaults if none has its own.
static func settings(behavior := "") -> KnackSettings:
	for agent: Node in learners_of(behavior) if behavior else learners():
		var holder := agent if agent is RLAgent else Takeover.find_sync()
		if holder != null and holder.get("settings") != null:
			return holder.get("settings")
	return KnackSettings.new()


## How long a run of it trains unless it is told. The command line has the same defaults.
static func steps() -> int:
	var root := EditorInterface.get_edited_scene_root()
	var teams: Array[Node] = []
	if root != null:
		teams = root.find_children("*", "KnackTeam")
	var parents := teams.map(func(team: Node) -> Node: return team.get_parent())
	var has_rivals := parents.any(func(parent: Node) -> bool: return parents.count(parent) > 1)
	var is_default := settings().steps == KnackSettings.new().steps
	return RIVAL_STEPS if has_rivals and is_default and learners().size() > 1 else settings().steps


## Saves a copy of the policy beside the scene, in a file that held no other. Returns its path, or
## an empty string if it cannot be written.
static func save_beside(policy_file: String, suffix: String) -> String:
	var stem := path().get_basename() + suffix
	var copy := stem + ".knack"
	var number := 1
	while FileAccess.file_exists(copy):
		if FileAccess.get_md5(copy) == FileAccess.get_md5(policy_file):
			return copy
		number += 1
		copy = "%s-%d.knack" % [stem, number]
	if DirAccess.copy_absolute(policy_file, copy) != OK:
		return ""
	EditorInterface.get_resource_filesystem().update_file(copy)
	return copy


## One step of the scene's history. Godot saves a change inside an instance only if its children
## are editable, so that is turned on too.
static func assign(policy: KnackPolicy, agents: Array[Node]) -> void:
	var root := EditorInterface.get_edited_scene_root()
	var history := EditorInterface.get_editor_undo_redo()
	history.create_action("Use " + policy.resource_path.get_file(), UndoRedo.MERGE_DISABLE, root)
	var own := agents.filter(func(agent: Node) -> bool: return agent is RLAgent)
	if own.size() < agents.size():
		Takeover.add_policy(policy, history)
	for instance in _closed_instances_around(own, root):
		history.add_do_method(instance, "set_display_folded", true)
		history.add_do_method(root, "set_editable_instance", instance, true)
		history.add_undo_method(root, "set_editable_instance", instance, false)
		history.add_undo_method(instance, "set_display_folded", instance.is_displayed_folded())
	for agent: Node in own:
		history.add_do_property(agent, "trained_policy", policy)
		history.add_undo_property(agent, "trained_policy", agent.get("trained_policy"))
	history.commit_action()


static func _closed_instances_around(nodes: Array[Node], root: Node) -> Array[Node]:
	var instances: Array[Node] = []
	for node in nodes:
		var inner := node
		while inner != root:
			var instance := inner.owner
			if instance != null and instance != root and instance not in instances:
				if not root.is_editable_instance(instance):
					instances.append(instance)
			inner = inner.get_parent()
	return instances
