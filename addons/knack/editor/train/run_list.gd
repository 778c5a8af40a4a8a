@tool
extends Tree
## The open scene's runs, newest first, and any other scene's that is still going. A tick overlays a
## run on the charts.

signal chosen(folder: String)
signal ticks_changed

const Run := preload("../run.gd")
const MOST_RUNS := 50
const HUES: Array[float] = [0.58, 0.09, 0.36, 0.84, 0.48, 0.99, 0.72, 0.17]

var _ticked: Dictionary[String, bool] = {}
var _colors: Dictionary[String, int] = {}
var _selected := ""
## For each run: its folder, whether it is going, and whether it is selected.
var _listed := []


func _init() -> void:
	name = "Runs"
	hide_root = true
	hide_folding = true
	columns = 2
	select_mode = SELECT_ROW
	scroll_horizontal_enabled = false
	size_flags_vertical = SIZE_EXPAND_FILL
	set_column_expand(0, false)
	item_selected.connect(_on_selected)
	item_edited.connect(_on_edited)


## Looks at the disk again.
func refresh(scene_path: String, selected: String) -> void:
	_selected = selected
	var rows := []
	for folder in Run.folders_by_age():
		var status := Run.read_status(folder)
		var is_going := KnackRunFolder.is_training(folder)
		# A newer Knack's run may be of any scene.
		var belongs: bool = status.get("scene") == scene_path or status.has("problem")
		if (belongs or is_going or folder == selected) and rows.size() < MOST_RUNS:
			rows.append([folder, is_going, folder == selected])
	if rows != _listed:
		_listed = rows
		_fill.call_deferred()


## The run that is going, or else the newest; empty if there is none.
func most_current() -> String:
	var going := _listed.filter(func(row: Array) -> bool: return row[1])
	return "" if _listed.is_empty() else (going + _listed)[0][0]


## The ticked ones, and then the selected one.
func shown_folders() -> Array:
	var listed := _listed.map(func(row: Array) -> String: return row[0])
	var is_other := func(folder: String) -> bool: return folder != _selected and folder in listed
	return _ticked.keys().filter(is_other) + ([_selected] if _selected else [])


func color_of(folder: String) -> Color:
	var is_dark := get_theme_color("font_color", "Label").get_luminance() > 0.5
	var hue := HUES[_colors.get_or_add(folder, _colors.size()) % HUES.size()]
	return Color.from_hsv(hue, 0.55, 0.98) if is_dark else Color.from_hsv(hue, 0.9, 0.68)


func _fill() -> void:
	set_block_signals(true)
	clear()
	var root := create_item()
	for listed: Array in _listed:
		var folder: String = listed[0]
		var row := root.create_child()
		row.set_metadata(0, folder)
		row.set_cell_mode(0, TreeItem.CELL_MODE_CHECK)
		row.set_editable(0, true)
		row.set_checked(0, folder in _ticked)
		row.set_tooltip_text(0, "Keep this run on the charts while another is selected")
		row.set_text(1, folder.get_file() + (" (training)" if listed[1] else ""))
		row.set_tooltip_text(1, folder)
		row.set_icon(1, _swatch(folder))
		if listed[2]:
			row.select(1)
	set_block_signals(false)


func _swatch(folder: String) -> Texture2D:
	var side := roundi(10 * get_theme_default_base_scale())
	var image := Image.create_empty(side, side, false, Image.FORMAT_RGB8)
	image.fill(color_of(folder))
	return ImageTexture.create_from_image(image)


func _on_selected() -> void:
	# A click on a tick must not turn away from the run that it is to be compared with.
	var is_on_tick := has_focus() and get_column_at_position(get_local_mouse_position()) == 0
	if is_on_tick and Input.is_mouse_button_pressed(MOUSE_BUTTON_LEFT):
		_fill.call_deferred()
	else:
		chosen.emit(get_selected().get_metadata(0))


func _on_edited() -> void:
	var folder: String = get_edited().get_metadata(0)
	if not _ticked.erase(folder):
		_ticked[folder] = true
	ticks_changed.emit()
