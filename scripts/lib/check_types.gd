extends SceneTree
## Compiles every script of the project, so that Godot prints what its type check finds.


func _initialize() -> void:
	var failures := _check_folder("res://")
	quit(1 if failures > 0 else 0)


func _check_folder(folder: String) -> int:
	var failures := 0
	for file in DirAccess.get_files_at(folder):
		if file.get_extension() == "gd":
			var script: GDScript = load(folder.path_join(file))
			if script == null or script.reload(true) != OK:
				failures += 1
	for child in DirAccess.get_directories_at(folder):
		failures += _check_folder(folder.path_join(child))
	return failures
