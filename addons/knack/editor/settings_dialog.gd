@tool
extends ConfirmationDialog
## Asks which library to use, and who is labelling.

const Look := preload("../viewer/look.gd")
const Workspace := preload("workspace.gd")

var _workspace: Workspace
var _grid := GridContainer.new()
var _person := LineEdit.new()
var _folder := LineEdit.new()
var _browse: Button
var _browser: EditorFileDialog


func _init(workspace: Workspace) -> void:
	_workspace = workspace
	title = "Library Settings"
	_grid.columns = 2
	_person.name = "Person"
	_person.placeholder_text = "The system's user name"
	_add_row("Your name", _person)
	_folder.name = "Folder"
	_folder.placeholder_text = Workspace.DEFAULT_LIBRARY
	_folder.size_flags_horizontal = Control.SIZE_EXPAND_FILL
	var folder_row := HBoxContainer.new()
	folder_row.add_child(_folder)
	_browse = Look.add_button(folder_row, "Browse", "Choose a folder")
	_browse.pressed.connect(_open_browser)
	_add_row("Library folder", folder_row)
	add_child(_grid)
	register_text_enter(_person)
	register_text_enter(_folder)
	confirmed.connect(_apply)


func ask() -> void:
	_person.text = _workspace.library.person
	_folder.text = _workspace.library_path
	_browse.icon = get_theme_icon("Folder", "EditorIcons")
	popup_centered(Vector2i(Look.scaled(_grid, 460), 0))
	_person.grab_focus()
	_person.select_all()


func _add_row(caption: String, field: Control) -> void:
	var label := Label.new()
	label.text = caption
	field.size_flags_horizontal = Control.SIZE_EXPAND_FILL
	_grid.add_child(label)
	_grid.add_child(field)


func _open_browser() -> void:
	if _browser == null:
		_browser = EditorFileDialog.new()
		_browser.access = EditorFileDialog.ACCESS_FILESYSTEM
		_browser.file_mode = EditorFileDialog.FILE_MODE_OPEN_DIR
		_browser.dir_selected.connect(
			func(path: String) -> void: _folder.text = ProjectSettings.localize_path(path)
		)
		add_child(_browser)
	_browser.popup_file_dialog()


func _apply() -> void:
	var path := _folder.text.strip_edges()
	if path.is_relative_path() and not path.is_empty():
		path = "res://" + path
	var person := _person.text.strip_edges()
	# Opening the library again would end the sitting, and with it the chance to undo.
	if path != _workspace.library_path or person != _workspace.library.person:
		_workspace.switch_to(path, person)
