@tool
extends RefCounted
## The text of one node's script and of those that it extends. It is read, and never run or changed.

const STRING := r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
## How many variables deep a value is followed.
const MAX_DEPTH := 4

var node: Node
## Without comments.
var code := ""

var _constants := {}


func _init(of_node: Node) -> void:
	node = of_node
	var script: Script = node.get_script()
	while script != null:
		var comments := RegEx.create_from_string("(%s)|#.*" % STRING)
		code += comments.sub(script.source_code, "$1", true) + "\n"
		_constants.merge(script.get_script_constant_map())
		script = script.get_base_script()


func has(pattern: String) -> bool:
	return RegEx.create_from_string(pattern).search(code) != null


func find_all(pattern: String) -> Array[RegExMatch]:
	return RegEx.create_from_string(pattern).search_all(code)


## The arguments of each call of a function whose name fits `pattern`, as they are written.
func calls(pattern: String) -> Array[PackedStringArray]:
	var piece := r"""(?:%s|(?<nested>[(\[](?:%s|[^()\[\]]|(?&nested))*+[)\]])|[^()\[\]%s])"""
	var argument := RegEx.create_from_string(piece % [STRING, STRING, ","] + "++")
	var found: Array[PackedStringArray] = []
	for call_text in find_all(r"\b(?:%s)\((%s*+)\)" % [pattern, piece % [STRING, STRING, ""]]):
		var arguments: PackedStringArray = []
		for part in argument.search_all(call_text.get_string(1)):
			arguments.append(part.get_string().strip_edges())
		found.append(arguments)
	return found


func strings() -> PackedStringArray:
	var unquoted := func(it: RegExMatch) -> String: return it.get_string().left(-1).right(-1)
	return find_all(STRING).map(unquoted)


## What an expression of the script comes to on this node, or null if only the running game knows.
func value_of(written: String, depth := 0) -> Variant:
	var known := {}
	var names := RegEx.create_from_string(r"%s|(?<![\w.])([A-Za-z_]\w*+)(?!\()" % STRING)
	for found in names.search_all(written):
		var word := found.get_string(1)
		var value: Variant = null if word.is_empty() else _variable(word, depth)
		if value != null:
			known[word] = value
	var expression := Expression.new()
	var plain := RegEx.create_from_string("(%s)|&(?=[\"'])" % STRING).sub(written, "$1", true)
	if expression.parse(plain, known.keys()) != OK:
		return null
	var result: Variant = expression.execute(known.values(), node, false, true)
	return null if expression.has_execute_failed() else result


## The scenes that it has at hand to spawn.
func scenes() -> Array[PackedScene]:
	var held := _constants.values()
	for property in node.get_property_list():
		if property.usage & (PROPERTY_USAGE_SCRIPT_VARIABLE | PROPERTY_USAGE_STORAGE):
			var value: Variant = node.get(property.name)
			held.append_array(value if value is Array else [value])
	for arguments in calls("preload|load"):
		var path: Variant = value_of(arguments[0]) if arguments else null
		if path is String and ResourceLoader.exists(path, "PackedScene"):
			held.append(load(path))
	var found: Array[PackedScene] = []
	found.assign(held.filter(func(it: Variant) -> bool: return it is PackedScene))
	return found


func _variable(word: String, depth: int) -> Variant:
	if word in _constants:
		return _constants[word]
	var is_exported := has(r"@export[^\n]*\s+var\s+%s\b" % word)
	if depth < MAX_DEPTH and not is_exported:
		var assigned := r"(?m)(?:^|\s)%s\s*(?::\s*\w*\s*)?=(?!=)\s*(.+)$" % word
		# The first may only be a default, such as an empty string.
		var assignments := find_all(assigned)
		if assignments:
			return value_of(assignments[-1].get_string(1), depth + 1)
	return node.get(word)
