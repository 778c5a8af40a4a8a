@tool
extends ConfirmationDialog
## Shows the nodes that would make a body learn, asks for its reward, and adds them in one step of
## the scene's history.

## `has_reward` is false if that is still to be chosen.
signal applied(has_reward: bool)

const Events := preload("events.gd")
const Look := preload("../../viewer/look.gd")
const Offer := preload("offer.gd")
const Plan := preload("plan.gd")
const SIZE := Vector2(1060, 500)

var _plan: Plan
var _nodes := Tree.new()
var _rewards := VBoxContainer.new()
var _seconds: SpinBox
var _notes: Label


func _init() -> void:
	name = "SetUp"
	ok_button_text = "Add Nodes"
	get_ok_button().name = "AddNodes"
	var page := VBoxContainer.new()
	var columns := HBoxContainer.new()
	columns.size_flags_vertical = Control.SIZE_EXPAND_FILL
	page.add_child(columns)
	_nodes.name = "Nodes"
	_nodes.hide_root = true
	_nodes.columns = 2
	_nodes.scroll_horizontal_enabled = false
	_nodes.set_column_expand_ratio(1, 2)
	_nodes.item_edited.connect(_on_ticked)
	_add_column(columns, "What it will get", _nodes).size_flags_stretch_ratio = 1.45
	var scroll := ScrollContainer.new()
	scroll.horizontal_scroll_mode = ScrollContainer.SCROLL_MODE_DISABLED
	_rewards.size_flags_horizontal = Control.SIZE_EXPAND_FILL
	scroll.add_child(_rewards)
	var length := Look.add_row(_add_column(columns, "What should it try to do?", scroll))
	Look.add_line(length, "Length").text = "Longest episode"
	_seconds = Look.add_number(length, "seconds", 1, 3600)
	_notes = Look.add_paragraph(page, "Notes")
	_notes.max_lines_visible = 4
	_notes.mouse_filter = Control.MOUSE_FILTER_PASS
	add_child(page)
	confirmed.connect(_apply)


func ask(body: Node) -> void:
	_plan = Plan.new(body, EditorInterface.get_edited_scene_root())
	title = "Make %s Learn" % body.name
	_nodes.clear()
	_nodes.create_item()
	_list("Actions", _plan.actions)
	_list("Sensors", _plan.sensors)
	_list("Episodes", _plan.episodes + ([] if _plan.tiler == null else [_plan.tiler]))
	for row in _rewards.get_children():
		row.free()
	for event in _plan.events:
		_add_reward(event)
	_seconds.value = _plan.episode_seconds
	_notes.text = "\n".join(_plan.notes)
	_notes.tooltip_text = _notes.text
	_notes.visible = not _plan.notes.is_empty()
	_notes.add_theme_color_override("font_color", Look.color(_notes, "warning_color"))
	popup_centered_clamped(SIZE * _nodes.get_theme_default_base_scale(), 0.9)


func _add_column(columns: Control, heading: String, content: Control) -> Control:
	var column := VBoxContainer.new()
	column.size_flags_horizontal = Control.SIZE_EXPAND_FILL
	var line := Look.add_line(column, "Heading")
	line.text = heading
	line.theme_type_variation = "HeaderSmall"
	content.size_flags_vertical = Control.SIZE_EXPAND_FILL
	column.add_child(content)
	columns.add_child(column)
	return column


func _list(heading: String, offers: Array) -> void:
	var group := _nodes.get_root().create_child()
	group.set_text(0, heading)
	for offer: Offer in offers:
		var row := group.create_child()
		row.set_cell_mode(0, TreeItem.CELL_MODE_CHECK)
		row.set_editable(0, true)
		row.set_checked(0, offer.is_chosen)
		row.set_metadata(0, offer)
		row.set_text(0, offer.name)
		row.set_tooltip_text(0, offer.type)
		row.set_text(1, offer.description)


func _add_reward(event: Offer) -> void:
	var row := Look.add_row(_rewards)
	var line := Look.add_line(row, "Event")
	line.text = event.description
	line.tooltip_text = event.description
	var worth := OptionButton.new()
	worth.name = "Worth" + event.name
	for index: int in Events.first_unfit_worth(event):
		worth.add_item(Events.WORTH_WORDS[index])
	worth.item_selected.connect(func(index: int) -> void: Events.give_worth(event, index))
	row.add_child(worth)


func _on_ticked() -> void:
	var row := _nodes.get_edited()
	row.get_metadata(0).is_chosen = row.is_checked(0)


func _apply() -> void:
	_plan.episode_seconds = Look.read_number(_seconds)
	var added := _plan.apply()
	var history := EditorInterface.get_editor_undo_redo()
	history.create_action(title, UndoRedo.MERGE_DISABLE, _plan.root)
	for node in added:
		history.add_do_method(node.get_parent(), "add_child", node, true)
		history.add_do_reference(node)
		history.add_undo_method(node.get_parent(), "remove_child", node)
	for node in added + added[0].get_children():
		history.add_do_property(node, "owner", _plan.root)
	history.commit_action(false)
	EditorInterface.edit_node(added[0])
	applied.emit(_plan.events.any(func(event: Offer) -> bool: return event.is_chosen))
