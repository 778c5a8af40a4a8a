@tool
extends HSplitContainer
## A list of clips beside a view of one. Its owner fills the list.

const ClipView := preload("../viewer/clip_view.gd")
const Look := preload("../viewer/look.gd")
const Playback := preload("../viewer/playback.gd")
const SHORT_ID := 6

var list := Tree.new()
var view := ClipView.new()
## The row under the view, which has room for more buttons.
var controls: HBoxContainer

var _playback := Playback.new()


func _init() -> void:
	size_flags_vertical = SIZE_EXPAND_FILL
	list.name = "List"
	list.hide_root = true
	list.hide_folding = true
	list.allow_search = false
	list.scroll_horizontal_enabled = false
	list.select_mode = Tree.SELECT_ROW
	list.size_flags_horizontal = SIZE_EXPAND_FILL
	list.gui_input.connect(_on_list_input)
	add_child(list)

	var preview := VBoxContainer.new()
	preview.size_flags_horizontal = SIZE_EXPAND_FILL
	preview.add_child(view)
	controls = Look.add_row(preview)
	controls.add_child(_playback)
	_playback.add_view(view)
	add_child(preview)


## The metadata of the selected row's first cell.
func selected_id() -> String:
	return "" if list.get_selected() == null else list.get_selected().get_metadata(0)


func play(clip: KnackClip) -> void:
	view.show_clip(clip)
	_playback.start()


func _on_list_input(event: InputEvent) -> void:
	if event is InputEventKey and event.pressed and _playback.handle_key(event):
		list.accept_event()
