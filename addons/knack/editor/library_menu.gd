@tool
extends MenuButton
## The library's settings, and the import and export of labels.

## A dialog has closed, so the keyboard can go back to the page.
signal dialog_closed

enum Item { SETTINGS, IMPORT, EXPORT, SHOW_FOLDER }

const SettingsDialog := preload("settings_dialog.gd")
const StatusBar := preload("status_bar.gd")
const Wording := preload("../viewer/wording.gd")
const Workspace := preload("workspace.gd")

var _workspace: Workspace
var _status: StatusBar


func _init(workspace: Workspace, status: StatusBar) -> void:
	_workspace = workspace
	_status = status
	name = "Library"
	text = "Library"
	flat = false
	theme_type_variation = "FlatMenuButton"
	var menu := get_popup()
	menu.add_item("Settings...", Item.SETTINGS)
	menu.add_separator()
	menu.add_item("Import Labels...", Item.IMPORT)
	menu.add_item("Export Labels...", Item.EXPORT)
	menu.add_separator()
	menu.add_item("Show in File Manager", Item.SHOW_FOLDER)
	menu.id_pressed.connect(_on_item_pressed)
	about_to_popup.connect(_update_items)


func _update_items() -> void:
	var menu := get_popup()
	menu.set_item_disabled(menu.get_item_index(Item.SHOW_FOLDER), not _has_folder())


func _has_folder() -> bool:
	return DirAccess.dir_exists_absolute(_workspace.library.get_folder())


func _on_item_pressed(item: Item) -> void:
	match item:
		Item.SETTINGS:
			var dialog := SettingsDialog.new(_workspace)
			_add_for_one_use(dialog)
			dialog.ask()
		Item.IMPORT:
			var dialog := _add_file_dialog(EditorFileDialog.FILE_MODE_OPEN_FILE, _import)
			dialog.title = "Import Labels"
			dialog.add_filter("*.jsonl, *.csv, *.json", "Labels")
			dialog.popup_file_dialog()
		Item.EXPORT:
			var dialog := _add_file_dialog(EditorFileDialog.FILE_MODE_SAVE_FILE, _export)
			dialog.title = "Export Labels"
			dialog.add_filter("*.jsonl", "JSON Lines")
			dialog.add_filter("*.csv", "CSV")
			# Elsewhere in the project, Godot would import a CSV file as translations.
			if _has_folder():
				dialog.current_dir = _workspace.library.get_folder()
			dialog.current_file = "labels.jsonl"
			dialog.popup_file_dialog()
		Item.SHOW_FOLDER:
			OS.shell_show_in_file_manager(_workspace.library.get_folder())


func _add_file_dialog(mode: EditorFileDialog.FileMode, on_chosen: Callable) -> EditorFileDialog:
	var dialog := EditorFileDialog.new()
	dialog.access = EditorFileDialog.ACCESS_FILESYSTEM
	dialog.file_mode = mode
	dialog.file_selected.connect(on_chosen)
	dialog.file_selected.connect(_close.bind(dialog).unbind(1))
	dialog.canceled.connect(_close.bind(dialog))
	add_child(dialog)
	return dialog


func _add_for_one_use(dialog: AcceptDialog) -> void:
	dialog.confirmed.connect(_close.bind(dialog))
	dialog.canceled.connect(_close.bind(dialog))
	add_child(dialog)


func _close(dialog: AcceptDialog) -> void:
	dialog.queue_free()
	dialog_closed.emit()


func _import(path: String) -> void:
	var result := _workspace.library.import_labels(path)
	_workspace.changed.emit()
	if result.has("error"):
		_status.show_failure(Wording.sentence("The import failed: " + result.error))
	else:
		var added := Wording.counted(result.added, "label")
		_status.show_success("Imported %s; %d already known." % [added, result.known])


func _export(path: String) -> void:
	var failure := _workspace.library.export_labels(path)
	if failure.is_empty():
		_status.show_success("Exported the labels to %s." % path.get_file())
	else:
		_status.show_failure(Wording.sentence("The export failed: " + failure))
