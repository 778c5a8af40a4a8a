@tool
extends RefCounted
## What a scene holds besides the character, as far as can be seen without running it.

const Limbs := preload("limbs.gd")
const ScriptText := preload("script_text.gd")
const Thing := preload("thing.gd")
## What all copies of a scene in one process would share.
const SHARED := (
	r"\b(call_group\w*|set_group|notify_group|get_\w+_in_group)\(|\bstatic\s+var\b"
	+ r"|current_scene|change_scene|\bpaused\s*=|/root/|\.root\.add_child|get_root\(\)"
)
const STARTS := (
	r"^_?(new|start|begin)(_(game|round|level|match|run))?$" + r"|^_on_\w*(start|play)\w*_pressed$"
)

var root: Node
var scripts: Array[ScriptText] = []
var things: Array[Thing] = []
## Those of the character, which are no things.
var limbs: Array[Node]
## Those that the scene's scripts use.
var autoloads: PackedStringArray = []

var _body: Node
var _shares := false
var _autoload_settings := ProjectSettings.get_property_list().filter(
	func(it: Dictionary) -> bool: return it.name.begins_with("autoload/")
)
var _seen_files: Dictionary[String, bool] = {}


func _init(scene_root: Node, body: Node) -> void:
	root = scene_root
	_body = body
	limbs = Limbs.of(body)
	_seen_files[body.scene_file_path] = true
	var nodes: Array[Node] = [root]
	nodes.append_array(root.find_children("*", "", true, false))
	var instances := {}
	for node in nodes:
		instances[node.scene_file_path] = instances.get(node.scene_file_path, 0) + 1
		if node.get_script() != null:
			scripts.append(ScriptText.new(node))
	for script in scripts:
		_note_sharing(script)
		for scene in script.scenes():
			_note_spawned(scene, _is_of_body(script))
	_look_under(root, instances)


## Null if it has none.
static func script_of_autoload(autoload: String) -> Script:
	var resource := load(ProjectSettings.get_setting("autoload/" + autoload).trim_prefix("*"))
	if resource is not PackedScene:
		return resource
	var sample: Node = resource.instantiate()
	var script: Script = sample.get_script()
	sample.free()
	return script


## Its own, and those of the nodes under it.
func scripts_of_body() -> Array[ScriptText]:
	return scripts.filter(_is_of_body)


## Whether copies of the scene would disturb each other in one process.
func needs_own_process() -> bool:
	return _shares or not autoloads.is_empty()


## The root's method that starts a game which waits at its title screen, or an empty string.
func start_method() -> String:
	var script := ScriptText.new(root)
	var at_start := script.find_all(r"(?m)^func _ready\(.*\n((?:[ \t].*\n|\n)*)")
	for found in script.find_all(r"(?m)^func (\w+)\(\s*\)"):
		var method := found.get_string(1)
		var is_called := func(it: RegExMatch) -> bool: return method in it.get_string(1)
		if (
			RegEx.create_from_string(STARTS).search(method.to_snake_case())
			and not at_start.any(is_called)
		):
			return method
	return ""


func _is_of_body(script: ScriptText) -> bool:
	return script.node == _body or _body.is_ancestor_of(script.node)


func _note_sharing(script: ScriptText) -> void:
	_shares = _shares or script.has(SHARED)
	for setting: Dictionary in _autoload_settings:
		var autoload: String = setting.name.trim_prefix("autoload/")
		if autoload not in autoloads:
			if script.has(r"\b\Q%s\E\.|/root/\Q%s\E" % [autoload, autoload]):
				autoloads.append(autoload)


func _note_spawned(scene: PackedScene, is_own: bool) -> void:
	if scene.resource_path in _seen_files or scene.resource_path == root.scene_file_path:
		return
	_seen_files[scene.resource_path] = true
	var sample := scene.instantiate()
	if sample == null:
		return
	var script := ScriptText.new(sample)
	_note_sharing(script)
	if _is_thing(sample):
		_add_scene(scene, sample).is_own = is_own
	for inner in script.scenes():
		_note_spawned(inner, is_own)
	sample.free()


func _look_under(parent: Node, instances: Dictionary) -> void:
	for node in parent.get_children():
		var file: String = node.scene_file_path
		var is_whole: bool = (
			not file.is_empty()
			and node.get_child_count() > 0
			and (instances[file] > 1 or file in _seen_files)
		)
		if node == _body or node in limbs:
			continue
		if (
			node.is_ancestor_of(_body)
			or limbs.any(node.is_ancestor_of)
			or not _is_thing(node)
			or not (is_whole or Thing.collider_of(node) == node)
		):
			_look_under(node, instances)
		elif not is_whole or file == _body.scene_file_path:
			things.append(Thing.new(node, _body))
			things[-1].name = node.name
			things[-1].node = node
		elif file not in _seen_files:
			_seen_files[file] = true
			_add_scene(load(file), node)


func _is_thing(node: Node) -> bool:
	var collider := Thing.collider_of(node)
	var is_in_same_space := node is Node2D if _body is Node2D else node is Node3D
	return is_in_same_space and collider != null and not Thing.is_fixed(collider)


func _add_scene(scene: PackedScene, sample: Node) -> Thing:
	var thing := Thing.new(sample, _body)
	thing.name = scene.resource_path.get_file().get_basename().to_pascal_case()
	thing.scene = scene
	things.append(thing)
	return thing
