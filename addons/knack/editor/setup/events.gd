@tool
extends RefCounted
## Finds what happens in a level that a reward could be given for.

enum Worth { NOTHING, GOOD, BAD, WINS, LOSES }

const Level := preload("level.gd")
const Offer := preload("offer.gd")
const ScriptText := preload("script_text.gd")
const Thing := preload("thing.gd")
const WORTH_WORDS: Array[String] = [
	"No reward", "Good: +1", "Bad: -1", "Wins the episode", "Loses the episode"
]
## The name of the event that comes with every decision.
const TIME := "Time"


## None is chosen.
static func find(body: Node, level: Level) -> Array[Offer]:
	var events: Array[Offer] = []
	var instances: Dictionary[Script, int] = {}
	for script in level.scripts:
		instances[script.node.get_script()] = instances.get(script.node.get_script(), 0) + 1
	for script in level.scripts:
		var node := script.node
		var is_interface := node is Control or node is CanvasLayer
		if node == body or (instances[node.get_script()] == 1 and not is_interface):
			events += _signals(
				node.get_script(), node.name, {} if node == body else {"source": node}
			)
	for autoload in level.autoloads:
		var script := Level.script_of_autoload(autoload)
		if script != null:
			events += _signals(script, autoload, {"source_autoload": autoload})
	for thing in level.things:
		if thing.touch_signal and not thing.is_own:
			var values := {"signal_name": thing.touch_signal, "only_for": body}
			var words := "%s touches %s" % [body.name, thing.name]
			events.append(_event("Touch" + thing.name, values.merged(thing.as_source()), words))
	events.append(_event(TIME, {"condition": "true"}, "Time passes (for a whole episode)"))
	return events


## A body that must first learn to move finds nothing by chance, and can fall.
static func for_jointed(body: Node, level: Level) -> Array[Offer]:
	var events: Array[Offer] = []
	for thing in level.things:
		if thing.node != null:
			var words := "%s comes nearer to %s" % [body.name, thing.name]
			events.append(_event("Near" + thing.name, {"target": thing.node}, words))
			events[-1].type = &"KnackApproachReward"
	if body is RigidBody3D:
		var placed: Basis = body.global_basis if body.is_inside_tree() else body.basis
		var up := placed.orthonormalized().inverse().y.snappedf(0.01)
		var values := {"condition": "(global_basis * Vector3%s).y < 0.5" % up}
		events.append(_event("Fall", values, "%s falls over" % body.name))
	return events


## The worths that the event can have come before this one.
static func first_unfit_worth(event: Offer) -> int:
	var can_end := event.name != TIME and event.type == &"KnackSignalReward"
	return Worth.size() if can_end else Worth.WINS


static func give_worth(event: Offer, worth: Worth) -> void:
	event.is_chosen = worth != Worth.NOTHING
	event.properties.amount = 1.0 if worth in [Worth.GOOD, Worth.WINS] else -1.0
	event.properties.ends_episode = {Worth.WINS: 1, Worth.LOSES: 2}.get(worth, 0)


static func is_to_be_sought(event: Offer) -> bool:
	return event.is_chosen and event.name != TIME and event.properties.amount > 0.0


static func _signals(script: Script, emitter: String, source: Dictionary) -> Array[Offer]:
	var events: Array[Offer] = []
	for declared in script.get_script_signal_list():
		var values := source.merged({"signal_name": declared.name})
		events.append(_event(declared.name, values, "%s emits %s" % [emitter, declared.name]))
	return events


static func _event(node_name: String, values: Dictionary, words: String) -> Offer:
	var event := Offer.new(node_name, &"KnackSignalReward", values, words)
	event.is_chosen = false
	return event
