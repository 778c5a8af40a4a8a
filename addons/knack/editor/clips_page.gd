@tool
extends "page.gd"
## Lists the library's clips, newest first, and plays the selected one.

const ClipBrowser := preload("clip_browser.gd")
const Look := preload("../viewer/look.gd")
const COLUMNS: PackedStringArray = ["Clip", "Behavior", "Source", "Recorded", "Labels"]
const ROWS := 100

var _offset := 0
var _shown_id := ""

var _browser := ClipBrowser.new()
var _list := _browser.list
var _range: Label
var _newer: Button
var _older: Button


func _init() -> void:
	_range = Look.add_line(tools, "Range")
	_range.horizontal_alignment = HORIZONTAL_ALIGNMENT_RIGHT
	_newer = Look.add_flat_button(tools, "Newer", "Newer clips")
	_newer.pressed.connect(_turn.bind(-ROWS))
	_older = Look.add_flat_button(tools, "Older", "Older clips")
	_older.pressed.connect(_turn.bind(ROWS))
	_set_up_list()
	add_child(_browser)


func _ready() -> void:
	workspace.opened.connect(_start_over)
	workspace.changed.connect(_fill)
	visibility_changed.connect(_fill)


func _notification(what: int) -> void:
	if what == NOTIFICATION_THEME_CHANGED:
		_newer.icon = get_theme_icon("Back", "EditorIcons")
		_older.icon = get_theme_icon("Forward", "EditorIcons")


func take_keyboard() -> void:
	_list.grab_focus()


func _set_up_list() -> void:
	_list.columns = COLUMNS.size()
	_list.column_titles_visible = true
	_list.size_flags_stretch_ratio = 1.2
	for column in COLUMNS.size():
		_list.set_column_title(column, COLUMNS[column])
		_list.set_column_title_alignment(column, HORIZONTAL_ALIGNMENT_LEFT)
		_list.set_column_clip_content(column, true)
	_list.item_selected.connect(_play_selected)


func _start_over() -> void:
	_offset = 0
	_shown_id = ""


func _turn(by: int) -> void:
	_offset += by
	_fill()
	_list.scroll_to_item(_list.get_root().get_first_child())


func _fill() -> void:
	if workspace.library == null or not is_visible_in_tree():
		return
	var total := workspace.library.get_clip_count()
	_offset = clampi(_offset, 0, maxi(total - 1, 0))
	var clips := workspace.library.get_clips(_offset, ROWS)
	_range.text = "%d–%d of %d" % [_offset + 1, _offset + clips.size(), total]
	_newer.disabled = _offset == 0
	_older.disabled = _offset + ROWS >= total

	_list.clear()
	var root := _list.create_item()
	for clip in clips:
		var row := _add_row(root, clip)
		if clip.id == _shown_id:
			row.select(0)
	if _list.get_selected() == null and not clips.is_empty():
		root.get_first_child().select(0)


func _add_row(root: TreeItem, clip: Dictionary) -> TreeItem:
	var zone_minutes: int = Time.get_time_zone_from_system().bias
	var recorded := Time.get_datetime_string_from_unix_time(
		int(clip.recorded_at) + 60 * zone_minutes, true
	)
	var is_today := recorded.begins_with(Time.get_date_string_from_system())
	var cells: PackedStringArray = [
		clip.id.left(ClipBrowser.SHORT_ID),
		clip.behavior,
		clip.source.capitalize(),
		recorded.substr(11, 5) if is_today else recorded.left(10),
		str(clip.labels),
	]
	var facts := [clip.id, clip.behavior, clip.seconds, clip.steps, recorded]
	var row := root.create_child()
	row.set_metadata(0, clip.id)
	for column in cells.size():
		row.set_text(column, cells[column])
		row.set_tooltip_text(column, "%s\n%s: %.1f s, %d decisions\nRecorded %s" % facts)
	return row


func _play_selected() -> void:
	var id := _browser.selected_id()
	if id != _shown_id:
		_shown_id = id
		_browser.play(workspace.library.load_clip(id))
