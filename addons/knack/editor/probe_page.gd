@tool
extends "page.gd"
## Shows what a model learns from the labels, as the clips that it likes, dislikes and doubts.

const BehaviorMenu := preload("behavior_menu.gd")
const ClipBrowser := preload("clip_browser.gd")
const GodotProcess := preload("godot_process.gd")
const Look := preload("../viewer/look.gd")
const Notice := preload("../viewer/notice.gd")
const Wording := preload("../viewer/wording.gd")
## The probe needs no game, but every command runs in some scene.
const EMPTY_SCENE := "res://addons/knack/editor/empty.tscn"
const TOP := 5
const NEWEST_CLIPS := 2000
const GROUPS: Dictionary[String, String] = {
	"best": "It likes best",
	"unsure": "It is least sure of",
	"worst": "It likes least",
}

var _probe := GodotProcess.new()
## How many labels the library had at the last ranking, or -1.
var _ranked_labels := -1
## Marks have a sitting of their own, so that Undo in a comparison never takes one back.
var _marks: KnackLibrary
var _last_marked: Array[String] = []
var _wrong_ids: Array[String] = []

var _behavior := BehaviorMenu.new()
var _rank: Button
var _notice := Notice.new()
var _ranking := VBoxContainer.new()
var _accuracy: Label
var _browser := ClipBrowser.new()
var _list := _browser.list
var _wrong: Button


func _init() -> void:
	tools.alignment = ALIGNMENT_END
	tools.add_child(_behavior)
	_behavior.item_selected.connect(_start.unbind(1))
	_rank = Look.add_text_button(tools, "Rank Again", "Learn from the labels as they are now")
	_rank.theme_type_variation = "FlatButton"
	_rank.pressed.connect(_start)
	_probe.finished.connect(_on_finished)
	_set_up_list()

	_wrong = Look.add_button(
		_browser.controls, "Wrong", "It then counts as worse than the usual clip"
	)
	_wrong.pressed.connect(_on_wrong_pressed)
	_accuracy = Look.add_paragraph(_ranking, "Accuracy")
	_ranking.add_child(_browser)
	_ranking.size_flags_vertical = SIZE_EXPAND_FILL
	_ranking.hide()
	for child: Node in [_notice, _ranking, _probe]:
		add_child(child)


func _ready() -> void:
	workspace.opened.connect(_start_over)
	visibility_changed.connect(_start_if_outdated, CONNECT_DEFERRED)


func _notification(what: int) -> void:
	if what == NOTIFICATION_THEME_CHANGED:
		_rank.icon = get_theme_icon("Reload", "EditorIcons")


func take_keyboard() -> void:
	if _list.is_visible_in_tree():
		_list.grab_focus()


func _set_up_list() -> void:
	_list.columns = 2
	_list.size_flags_stretch_ratio = 0.65
	_list.item_selected.connect(_play_selected)


func _start_over() -> void:
	_probe.stop()
	_marks = null
	_last_marked.clear()
	_ranked_labels = -1
	_start_if_outdated()


func _start_if_outdated() -> void:
	if is_visible_in_tree() and workspace.library.get_statistics().labels != _ranked_labels:
		_start()


func _start() -> void:
	var library := workspace.library
	_ranked_labels = library.get_statistics().labels
	var clips := library.get_clips(0, NEWEST_CLIPS)
	_behavior.offer_each_once(clips.map(func(clip: Variant) -> String: return clip.behavior))
	var command: PackedStringArray = ["probe", "--library", library.get_folder(), "--json"]
	command.append_array(["--top", str(TOP), "--behavior=" + _behavior.chosen()])
	_probe.start(EMPTY_SCENE, command)
	_ranking.hide()
	_notice.say("Ranking the clips", "A model is learning from the labels.")


func _on_finished(failure: String) -> void:
	if not _probe.report.has("best"):
		_ranking.hide()
		_notice.say("The clips cannot be ranked", Wording.sentence(failure))
		return
	_notice.hide()
	_ranking.show()
	_accuracy.text = _probe.report.explanation + " " + _probe.report.accuracy_in_words
	_list.clear()
	var root := _list.create_item()
	for kind in GROUPS:
		var group := root.create_child()
		group.set_text(0, GROUPS[kind])
		group.set_custom_font(0, get_theme_font("bold", "EditorFonts"))
		group.set_selectable(0, false)
		group.set_selectable(1, false)
		for clip: Dictionary in _probe.report[kind]:
			_add_row(group, clip)
	_show_marks()
	var first := root.get_first_child().get_first_child()
	if first != null:
		first.select(0)
	if get_viewport().gui_get_focus_owner() == null:
		take_keyboard()


func _add_row(group: TreeItem, clip: Dictionary) -> void:
	var row := group.create_child()
	row.set_metadata(0, clip.id)
	row.set_text(1, "%+.2f ± %.2f" % [clip.score, clip.spread])
	row.set_text_alignment(1, HORIZONTAL_ALIGNMENT_RIGHT)
	row.set_tooltip_text(0, clip.id)
	row.set_tooltip_text(1, "The model's score, and how unsure it is of that")


func _play_selected() -> void:
	_browser.play(workspace.library.load_clip(_browser.selected_id()))
	_show_wrong_button()


func _show_marks() -> void:
	_wrong_ids.clear()
	for label in workspace.library.get_labels():
		if label.choice == "wrong":
			_wrong_ids.append(label.a)
	for group in _list.get_root().get_children():
		for row in group.get_children():
			var id: String = row.get_metadata(0)
			row.set_text(
				0, id.left(ClipBrowser.SHORT_ID) + (" (wrong)" if id in _wrong_ids else "")
			)
	_show_wrong_button()


func _can_take_back() -> bool:
	return not _last_marked.is_empty() and _last_marked.back() == _browser.selected_id()


func _show_wrong_button() -> void:
	var is_marked := _browser.selected_id() in _wrong_ids
	_wrong.disabled = not _can_take_back() and (is_marked or not _browser.view.has_clip)
	if _can_take_back():
		_wrong.text = "Take Back"
	else:
		_wrong.text = "Marked as Wrong" if is_marked else "This One Is Wrong"


func _on_wrong_pressed() -> void:
	if _marks == null:
		_marks = KnackLibrary.open(workspace.library_path)
		_marks.person = workspace.library.person
	var id := _browser.selected_id()
	var takes_back := _can_take_back()
	var details := {"question": workspace.question}
	var result := _marks.undo() if takes_back else _marks.add_label(id, id, "wrong", details)
	if result.has("error"):
		status_bar.show_failure(Wording.sentence("That was not saved: " + result.error))
		return
	if takes_back:
		_last_marked.pop_back()
	else:
		_last_marked.append(id)
	workspace.refresh()
	_show_marks()
