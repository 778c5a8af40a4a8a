@tool
extends RefCounted
## Finds the input that a character's scripts read, and offers a `KnackAction` for it.
##
## Every action is one that a keyboard has: a button, or a choice between two opposite keys.

const Offer := preload("offer.gd")
const ScriptText := preload("script_text.gd")
const READS := r"is_action\w*|get_action\w*strength"
const READS_PAIRS := "get_axis|get_vector"
const OPPOSITES: Array[Array] = [
	["left", "right"],
	["up", "down"],
	["forward", "back"],
	["forward", "backward"],
	["forwards", "backwards"],
	["reverse", "accelerate"],
	["brake", "accelerate"],
]
## These work the program, and not the character.
const NOT_PLAY := (
	"pause|quit|exit|menu|cancel|escape|fullscreen|restart|reset|toggle|screenshot|debug"
	+ "|save|load"
)
const UNCLEAR := "%s reads an input whose name is not clear from its script. Check the actions."
const BUILT_IN_FOR_PLAY: Array[String] = ["ui_left", "ui_right", "ui_up", "ui_down", "ui_select"]
const NO_ACTION := "%s reads the key %s. Give that key an action in the Input Map, and try again."

var offers: Array[Offer] = []
## What the person should know.
var notes: PackedStringArray = []
## Whether a script tells a new press from a held one.
var has_taps := false

var _inputs: Array[String] = []
var _pairs: Array[Array] = []


func _init(scripts: Array[ScriptText]) -> void:
	for script in scripts:
		_read_actions(script)
		_read_keys(script)
		has_taps = has_taps or script.has("is_action_just_|InputEvent")
		if script.has(r"InputEventMouseMotion|get_\w*mouse_position"):
			notes.append("%s follows the mouse, which an agent cannot move." % script.node.name)
	_pair_opposites()
	for pair in _pairs:
		if pair[0] in _inputs and pair[1] in _inputs and pair[0] != pair[1]:
			_offer("_or_".join(_short_names(pair)), KnackAction.KIND_CHOICE, pair)
	for input: String in _inputs.duplicate():
		_offer(input.trim_prefix("ui_"), KnackAction.KIND_BUTTON, [input])


static func _exists(input: Variant) -> bool:
	var is_text := input is String or input is StringName
	return is_text and ProjectSettings.has_setting("input/" + input)


## Without the words that start both.
static func _short_names(pair: Array) -> Array:
	var first: Array = pair[0].split("_")
	var second: Array = pair[1].split("_")
	while first.size() > 1 and second.size() > 1 and first[0] == second[0]:
		first.pop_front()
		second.pop_front()
	return ["_".join(first), "_".join(second)]


## Knack presses an action's first key, which `Input.is_key_pressed` sees too.
static func _inputs_by_key() -> Dictionary:
	var by_key := {}
	for setting in ProjectSettings.get_property_list():
		var input: String = setting.name.trim_prefix("input/")
		if input == setting.name or (input.begins_with("ui_") and input not in BUILT_IN_FOR_PLAY):
			continue
		for event: Variant in ProjectSettings.get_setting(setting.name).get("events", []):
			if event is InputEventKey:
				var code: Key = event.keycode if event.keycode else event.physical_keycode
				by_key[OS.get_keycode_string(code).to_upper()] = input
				break
	return by_key


func _add(input: String) -> void:
	if input not in _inputs:
		_inputs.append(input)


func _read_actions(script: ScriptText) -> void:
	var named := script.calls(READS).map(
		func(it: PackedStringArray) -> Array: return Array(it).slice(0, 1)
	)
	for arguments in script.calls(READS_PAIRS):
		named.append_array([Array(arguments).slice(0, 2), Array(arguments).slice(2, 4)])
	var is_unclear := false
	for written: Array in named:
		var inputs := written.map(script.value_of).filter(_exists).map(
			func(it: Variant) -> String: return str(it)
		)
		is_unclear = is_unclear or inputs.size() < written.size()
		for input: String in inputs:
			_add(input)
		if inputs.size() == 2:
			_pairs.append(inputs)
	if is_unclear:
		var mentioned := Array(script.strings()).filter(_exists)
		for input: String in mentioned:
			_add(input)
		notes.append(UNCLEAR % script.node.name)


func _read_keys(script: ScriptText) -> void:
	var by_key := _inputs_by_key() if script.has("KEY_") else {}
	for found in script.find_all(r"\bKEY_(\w+)"):
		var key := found.get_string(1)
		var note := NO_ACTION % [script.node.name, key]
		if key in by_key:
			_add(by_key[key])
		elif key != "ESCAPE" and note not in notes:
			notes.append(note)


func _pair_opposites() -> void:
	for input in _inputs:
		var words := input.split("_")
		for index in words.size():
			for opposite in OPPOSITES:
				if words[index] == opposite[0]:
					var other := words.duplicate()
					other[index] = opposite[1]
					_pairs.append([input, "_".join(other)])


func _offer(node_name: String, kind: int, inputs: Array) -> void:
	var values := {"kind": kind, "input_actions": PackedStringArray(inputs)}
	var offer := Offer.new(node_name, &"KnackAction", values, "Presses " + " or ".join(inputs))
	var not_play := RegEx.create_from_string("(?i)(^|_)(%s)(_|$)" % NOT_PLAY)
	offer.is_chosen = not_play.search(inputs[0]) == null
	offers.append(offer)
	for input: String in inputs:
		_inputs.erase(input)
