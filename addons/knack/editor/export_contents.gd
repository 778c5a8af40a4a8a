@tool
extends RefCounted
## Finds what an export needs of Knack's, and Godot would leave out in silence.

const Libraries := preload("../libraries.gd")
const UNPREFIXED_CLASSES: PackedStringArray = [
	"RLAgent", "HerGoalEnv", "TrajectoryRecorder", "PreferenceViewer"
]

var _exports_chosen_files: bool
## Whether it does so, and says nothing of Knack.
var _overlooks_knack: bool
var _taken_policies := {}


func _init(preset: EditorExportPreset) -> void:
	var only_chosen := [preset.EXPORT_SELECTED_SCENES, preset.EXPORT_SELECTED_RESOURCES]
	_exports_chosen_files = preset.get_export_filter() in only_chosen
	_overlooks_knack = (
		_exports_chosen_files
		and not preset.has_export_file(Libraries.EXTENSION)
		and not _names_knack(preset.get_include_filter() + "," + preset.get_exclude_filter())
	)


func lacks_knack_for(path: String, type: String) -> bool:
	if not _overlooks_knack:
		return false
	if type != "PackedScene":
		return _is_knacks(type)
	var scene := load(path) as PackedScene
	if scene == null:
		return false
	var state := scene.get_state()
	var is_knacks := func(node: int) -> bool: return _is_knacks(state.get_node_type(node))
	return range(state.get_node_count()).any(is_knacks)


## The policies that it uses from folders that Godot ignores, such as a run's. Each comes once.
func take_hidden_policies(path: String) -> PackedStringArray:
	var policies := PackedStringArray()
	# With chosen files, Godot follows their dependencies itself.
	if _exports_chosen_files or path.get_extension() not in ["tscn", "scn", "tres", "res"]:
		return policies
	for dependency in ResourceLoader.get_dependencies(path):
		var file := dependency.split("::")[-1]
		if file.get_extension() == "knack" and file not in _taken_policies and _is_hidden(file):
			_taken_policies[file] = true
			policies.append(file)
	return policies


static func _is_hidden(file: String) -> bool:
	var is_listed := not EditorInterface.get_resource_filesystem().get_file_type(file).is_empty()
	return not is_listed and FileAccess.file_exists(file)


static func _is_knacks(type: String) -> bool:
	return type.begins_with("Knack") or type in UNPREFIXED_CLASSES


static func _names_knack(filters: String) -> bool:
	for filter in filters.split(",", false):
		for path: String in [Libraries.EXTENSION, Libraries.EXTENSION.trim_prefix("res://")]:
			if path.matchn(filter.strip_edges()):
				return true
	return false
