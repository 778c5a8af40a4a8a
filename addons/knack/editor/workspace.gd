@tool
extends RefCounted
## What the panel's pages share: the open library, and the choices that are kept for this project.

## Another library is open, or another person is labelling.
signal opened
## The library's clips or labels have changed.
signal changed

const Wording := preload("../viewer/wording.gd")
const SECTION := "knack"
const DEFAULT_LIBRARY := "res://knack_library"

## Null until the panel is first shown, so that the editor starts no slower.
var library: KnackLibrary

var library_path: String:
	get:
		return recall("library", DEFAULT_LIBRARY)

var question: String:
	get:
		var kept: String = recall("question", "")
		if kept.is_empty() and library != null:
			kept = library.get_question()
		return Wording.DEFAULT_QUESTION if kept.is_empty() else kept
	set(value):
		remember("question", value.strip_edges())


func recall(key: String, default: Variant) -> Variant:
	return EditorInterface.get_editor_settings().get_project_metadata(SECTION, key, default)


func remember(key: String, value: Variant) -> void:
	EditorInterface.get_editor_settings().set_project_metadata(SECTION, key, value)


## Empty texts stand for the default folder and the system's user name.
func switch_to(path: String, person: String) -> void:
	remember("library", DEFAULT_LIBRARY if path.is_empty() else path)
	remember("person", person)
	_open()


func refresh() -> void:
	if library == null:
		_open()
	elif library.refresh():
		changed.emit()


func _open() -> void:
	library = KnackLibrary.open(library_path)
	var person: String = recall("person", "")
	if not person.is_empty():
		library.person = person
	opened.emit()
	changed.emit()
