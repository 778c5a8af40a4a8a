@tool
extends EditorExportPlugin
## Gives an export the playing library if its preset asks for it, and fails one that Knack has no
## library for. Godot would only warn, and every scene with an agent would be lost.

const Libraries := preload("../libraries.gd")
const ExportContents := preload("export_contents.gd")
const OPTION := "knack/playing_library"
const PLAYING := "knack_playing"
const ARCHITECTURES: PackedStringArray = [
	"x86_32", "x86_64", "arm32", "arm64", "rv64", "ppc64", "wasm32", "loongarch64"
]
const LEAVE_OUT := "To export without Knack, exclude addons/knack/* on the preset's Resources tab."

var _is_pack_only := false
var _has_failed := false
var _contents: ExportContents


## Plugins run in the order of their names, and this one must come before Godot's "GDExtension".
func _get_name() -> String:
	return "Addon Knack"


func _supports_platform(_platform: EditorExportPlatform) -> bool:
	return true


func _get_export_options(platform: EditorExportPlatform) -> Array[Dictionary]:
	if not _is_desktop(platform):
		return []
	return [{"option": {"name": OPTION, "type": TYPE_BOOL}, "default_value": false}]


func _get_export_features(platform: EditorExportPlatform, _debug: bool) -> PackedStringArray:
	return [PLAYING] if _is_desktop(platform) and get_option(OPTION) else []


func _export_begin(_features: PackedStringArray, _debug: bool, path: String, _flags: int) -> void:
	_is_pack_only = path.get_extension() == "pck"
	_has_failed = false
	_contents = ExportContents.new(get_export_preset())


func _export_file(path: String, type: String, features: PackedStringArray) -> void:
	# A filter for the whole addon would pack every library, and one in the pack cannot be loaded.
	if path.begins_with(Libraries.EXTENSION.get_base_dir() + "/bin/"):
		skip()
	for policy in _contents.take_hidden_policies(path):
		add_file(policy, FileAccess.get_file_as_bytes(policy), false)
	if _is_pack_only or _has_failed:
		return
	if path == Libraries.EXTENSION:
		_export_extension(features)
	elif _contents.lacks_knack_for(path, type):
		var problem := "%s needs Knack, which is not among the selected files." % path
		_fail(
			problem + " Add addons/knack/* to the files to include on the preset's Resources tab."
		)


func _export_end() -> void:
	_contents = null
	# Godot's export for macOS goes on after a library that cannot be copied, and would exit with 0.
	var arguments := OS.get_cmdline_args()
	if _has_failed and ("--export-release" in arguments or "--export-debug" in arguments):
		Engine.get_main_loop().quit.call_deferred(1)


func _export_extension(preset_features: PackedStringArray) -> void:
	var own_features := _get_export_features(get_export_platform(), false)
	var features := preset_features + own_features
	var libraries := _libraries_for(features)
	var problem := _problem(features, libraries)
	if not problem.is_empty():
		_fail(problem + " " + LEAVE_OUT)
	elif not own_features.is_empty():
		_export_with(libraries)


func _is_desktop(platform: EditorExportPlatform) -> bool:
	return platform is EditorExportPlatformPC or platform.get_os_name() == "macOS"


## By architecture, since one export may be for several.
func _libraries_for(features: PackedStringArray) -> Dictionary[String, Dictionary]:
	var libraries: Dictionary[String, Dictionary] = {}
	for architecture in ARCHITECTURES:
		var has_feature := func(tag: String) -> bool:
			return tag == architecture or (tag in features and tag not in ARCHITECTURES)
		if architecture in features:
			libraries[architecture] = Libraries.find(has_feature)
	return libraries


func _problem(features: PackedStringArray, libraries: Dictionary[String, Dictionary]) -> String:
	if "web" in features and ("threads" in features or "web_extensions" not in features):
		return "On the web, Knack needs Variant > Extensions Support on and Thread Support off."
	for architecture in libraries:
		var platform := "%s (%s)" % [get_export_platform().get_os_name(), architecture]
		if libraries[architecture].is_empty():
			return "Knack has no library for %s. Choose another architecture." % platform
		if not Libraries.is_there(libraries[architecture]):
			var message := "Knack's library for %s is missing: %s. Install a release zip that has it."
			return message % [platform, libraries[architecture].path]
	return ""


func _fail(problem: String) -> void:
	var platform := get_export_platform()
	platform.add_message(platform.EXPORT_MESSAGE_ERROR, "Knack", problem)
	_has_failed = true
	# A plugin cannot cancel an export, but a library that cannot be copied does.
	add_shared_object("res://addons/knack/bin/no library for this export", [], "")
	skip()


## In place of Godot's plugin, which does not see the feature tags that other plugins add.
func _export_with(libraries: Dictionary[String, Dictionary]) -> void:
	var added := []
	for library: Dictionary in libraries.values():
		if library.path not in added:
			added.append(library.path)
			add_shared_object(library.path, library.tags, "")
	add_file(Libraries.EXTENSION, FileAccess.get_file_as_bytes(Libraries.EXTENSION), false)
	skip()
