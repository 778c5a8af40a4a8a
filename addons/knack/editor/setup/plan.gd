@tool
extends RefCounted
## The nodes that would make one body of a scene learn. It needs no editor.

const Actions := preload("actions.gd")
const Events := preload("events.gd")
const Level := preload("level.gd")
const Offer := preload("offer.gd")
const ScriptText := preload("script_text.gd")
const Sensors := preload("sensors.gd")
const DECISIONS_PER_SECOND := 15.0
## A fiftieth of what an event earns.
const CURIOSITY := 0.02
const SMOOTHNESS := 1.0

var body: Node
var root: Node
var actions: Array[Offer]
var sensors: Array[Offer]
var events: Array[Offer]
var episodes: Array[Offer] = []
## Null if the scene has one.
var tiler: Offer
var episode_seconds := 30.0
## What the person should know.
var notes: PackedStringArray

var _has_taps: bool
## Whether the agent is to move the body's joints, since no script does.
var _is_jointed: bool


## Why `node` cannot be set up, or an empty string.
static func obstacle(node: Node) -> String:
	if not (node is Node2D or node is Node3D):
		return "Select the character's body in the Scene dock first: a 2D or 3D node."
	if not node.find_children("*", "RLAgent", false, false).is_empty():
		return "%s has an agent already." % node.name
	return ""


func _init(of_body: Node, scene_root: Node) -> void:
	body = of_body
	root = scene_root
	var level := Level.new(root, body)
	var found := _find_actions(level)
	actions = found.offers
	_has_taps = found.has_taps
	notes = found.notes
	_is_jointed = actions.is_empty() and not level.limbs.is_empty()
	sensors = Sensors.new(body, level, _is_jointed).offers
	events = Events.find(body, level)
	if _is_jointed:
		var words := "Moves and senses its %d limbs" % level.limbs.size()
		actions.append(Offer.new("Joints", &"KnackJoints", {}, words))
		events.append_array(Events.for_jointed(body, level))
	_plan_episodes(level)
	if actions.is_empty():
		notes.append("No script of %s reads the Input Map. Add a KnackAction yourself." % body.name)
	if body == root:
		notes.append("This is the character's own scene. To train it in a level, open that.")


## Adds the chosen nodes to the scene, and returns the topmost of them: the agent first.
func apply() -> Array[Node]:
	var tick_rate: int = ProjectSettings.get_setting("physics/common/physics_ticks_per_second")
	var agent := RLAgent.new()
	agent.name = "Agent"
	agent.behavior = body.name.to_snake_case().validate_filename().replace(".", "_")
	agent.decision_period = maxi(1, roundi(tick_rate / DECISIONS_PER_SECOND))
	agent.max_episode_steps = ceili(episode_seconds * tick_rate / agent.decision_period)
	agent.settings = _settings()
	for offer: Offer in actions + sensors + events + episodes:
		if offer.is_chosen:
			var node := offer.build()
			if offer.name == Events.TIME and offer in events:
				node.amount /= agent.max_episode_steps
			agent.add_child(node, true)
	var added: Array[Node] = [agent]
	body.add_child(agent, true)
	if tiler != null and tiler.is_chosen:
		added.append(tiler.build())
		root.add_child(added[-1], true)
	for node in added + agent.get_children():
		node.owner = root
	return added


func _settings() -> KnackSettings:
	var settings := KnackSettings.new()
	if _is_jointed:
		settings.smoothness = SMOOTHNESS
		return settings
	# To press a button anew, it must know that it is holding it.
	settings.previous_action = _has_taps
	# Otherwise it stays with the first rewards that it finds, and behind the first danger. A body
	# that meets no walls has no level to search, and would only be distracted.
	var meets_walls := body is PhysicsBody2D or body is PhysicsBody3D
	if meets_walls and events.any(Events.is_to_be_sought):
		settings.curiosity_weight = CURIOSITY
	return settings


func _find_actions(level: Level) -> Actions:
	var found := Actions.new(level.scripts_of_body())
	if found.offers.is_empty() and found.notes.is_empty():
		# A controller above the body may read the input for it.
		return Actions.new(
			level.scripts.filter(func(it: ScriptText) -> bool: return it.node.is_ancestor_of(body))
		)
	return found


func _plan_episodes(level: Level) -> void:
	var start := level.start_method()
	var words := "Starts each episode in a fresh copy of the scene"
	words += ", with %s()" % start if start else ""
	words += "; resets " + ", ".join(level.autoloads) if level.autoloads else ""
	var restart := {"start_method": start, "autoloads": level.autoloads}
	episodes.append(Offer.new("Restart", &"KnackRestart", restart, words))
	words = "Keeps restarts out of the shipped game"
	episodes.append(Offer.new("Gameplay", &"KnackGameplay", {"resets_in_game": false}, words))
	if root.find_children("*", "KnackArenaTiler", true, false).is_empty():
		var values := {"separate_processes": level.needs_own_process()}
		words = "Trains in several copies of the scene at once"
		tiler = Offer.new("Tiler", &"KnackArenaTiler", values, words)
