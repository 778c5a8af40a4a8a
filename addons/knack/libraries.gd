@tool
extends RefCounted
## Finds the addon's native libraries as Godot does.

const EXTENSION := "res://addons/knack/knack.gdextension"


## The `path` and `tags` of the library for a platform, which need not be on disk. Empty if Knack
## names none. `has_feature` takes a feature tag.
static func find(has_feature: Callable) -> Dictionary:
	var extension := ConfigFile.new()
	extension.load(EXTENSION)
	var best := {}
	for key in extension.get_section_keys("libraries"):
		var tags := key.split(".")
		if Array(tags).all(has_feature) and tags.size() > best.get("tags", []).size():
			var path: String = extension.get_value("libraries", key)
			best = {"path": EXTENSION.get_base_dir().path_join(path), "tags": tags}
	return best


static func is_there(library: Dictionary) -> bool:
	return not library.is_empty() and FileAccess.file_exists(library.path)
