@tool
extends VBoxContainer
## The editor's bottom panel: a toolbar, and one page at a time.

const EmptyState := preload("empty_state.gd")
const Gizmos := preload("gizmos/gizmos.gd")
const LibraryMenu := preload("library_menu.gd")
const Look := preload("../viewer/look.gd")
const Page := preload("page.gd")
const ProblemsButton := preload("problems_button.gd")
const Recording := preload("recording.gd")
const StatusBar := preload("status_bar.gd")
const Workspace := preload("workspace.gd")
const PAGES: Dictionary[String, GDScript] = {
	"Train": preload("train/train_page.gd"),
	"Audit": preload("audit_page.gd"),
	"Compare": preload("compare_page.gd"),
	"Clips": preload("clips_page.gd"),
	"Teach": preload("teach/teach_page.gd"),
	"Probe": preload("probe_page.gd"),
}
const TEMPLATES_SETTING := "editor/script/templates_search_path"
const TEMPLATES := "res://addons/knack/script_templates"
const REFRESH_SECONDS := 1.0
## The panel opens tall enough to judge by, and leaves some of the scene in sight.
const LEAST_SHARE_OF_WINDOW := 0.48
## What a page that needs room leaves for the editor's own bars and the scene.
const REST_OF_EDITOR := 250

var _workspace := Workspace.new()
var _pages: Array[Page] = []
var _current: Page
var _wants_docks_hidden := false
var _has_hidden_docks := false

var _toolbar := HBoxContainer.new()
var _page_buttons := ButtonGroup.new()
var _page_tools := MarginContainer.new()
var _library_tools := HBoxContainer.new()
var _problems := ProblemsButton.new()
var _record: Button
var _status := StatusBar.new()
var _empty_state := EmptyState.new()
var _recording := Recording.new(_workspace, _status)
var _refresh_timer := Timer.new()


func _init() -> void:
	name = "Knack"
	auto_translate_mode = AUTO_TRANSLATE_MODE_DISABLED
	for child: Node in [_toolbar, _status, _empty_state, _recording, _refresh_timer]:
		add_child(child)
	add_child(Gizmos.new())
	for title in PAGES:
		_add_page(title, PAGES[title].new())
	var first := maxi(0, PAGES.keys().find(_workspace.recall("page", "")))
	_current = _pages[first]
	_page_buttons.get_buttons()[first].set_pressed_no_signal(true)
	_finish_toolbar()
	_empty_state.record_pressed.connect(_recording.start)
	_recording.running_changed.connect(_on_recording_changed)
	_workspace.changed.connect(_show_library)
	_refresh_timer.wait_time = REFRESH_SECONDS
	_refresh_timer.timeout.connect(_workspace.refresh)


func _ready() -> void:
	EditorInterface.get_base_control().resized.connect(_fit_to_window)
	_fit_to_window()
	_offer_script_templates()


func _notification(what: int) -> void:
	match what:
		NOTIFICATION_THEME_CHANGED:
			_record.icon = get_theme_icon("Animation", "EditorIcons")
			_empty_state.record_button.icon = _record.icon
		NOTIFICATION_VISIBILITY_CHANGED:
			_on_visibility_changed.call_deferred()


func _add_page(title: String, page: Page) -> void:
	page.name = title + "Page"
	page.workspace = _workspace
	page.status_bar = _status
	page.size_flags_vertical = SIZE_EXPAND_FILL
	page.hide()
	page.tools.hide()
	_pages.append(page)
	_page_tools.add_child(page.tools)
	add_child(page)
	var button := Look.add_flat_button(_toolbar, title, "")
	button.text = title
	button.toggle_mode = true
	button.button_group = _page_buttons
	button.pressed.connect(_turn_to.bind(page))
	page.wanted.connect(button.set_pressed.bind(true))
	page.wanted.connect(_turn_to.bind(page))
	page.need_for_room_changed.connect(_fit_to_window)


func _finish_toolbar() -> void:
	_page_tools.size_flags_horizontal = SIZE_EXPAND_FILL
	_toolbar.add_child(VSeparator.new())
	_toolbar.add_child(_page_tools)
	_toolbar.add_child(_library_tools)
	_library_tools.add_child(VSeparator.new())
	_library_tools.add_child(_problems)
	var tooltip := "Record %d more clips of the open scene, in the background" % Recording.CLIPS
	_record = Look.add_flat_button(_library_tools, "Record", tooltip)
	_record.text = "Record"
	_record.pressed.connect(_recording.start)
	var menu := LibraryMenu.new(_workspace, _status)
	menu.dialog_closed.connect(_give_keyboard_to_page, CONNECT_DEFERRED)
	_library_tools.add_child(menu)


## Godot looks in one folder only, so a project's own templates win.
func _offer_script_templates() -> void:
	if not DirAccess.dir_exists_absolute(ProjectSettings.get_setting(TEMPLATES_SETTING)):
		# As the initial value too, it is not saved into the project.
		ProjectSettings.set_setting(TEMPLATES_SETTING, TEMPLATES)
		ProjectSettings.set_initial_value(TEMPLATES_SETTING, TEMPLATES)


func _fit_to_window() -> void:
	var height := EditorInterface.get_base_control().size.y
	var most := height - Look.scaled(self, REST_OF_EDITOR) if _current.needs_room() else 0.0
	custom_minimum_size.y = floorf(maxf(LEAST_SHARE_OF_WINDOW * height, most))
	_hide_docks(is_visible_in_tree() and _current.needs_width())


## Docks that the person has hidden, or brought back meanwhile, stay as they are.
func _hide_docks(is_wanted: bool) -> void:
	if is_wanted == _wants_docks_hidden:
		return
	_wants_docks_hidden = is_wanted
	if _has_hidden_docks:
		EditorInterface.distraction_free_mode = false
	_has_hidden_docks = is_wanted and not EditorInterface.distraction_free_mode
	if _has_hidden_docks:
		EditorInterface.distraction_free_mode = true


func _on_visibility_changed() -> void:
	_fit_to_window()
	if is_visible_in_tree():
		_workspace.refresh()
		_refresh_timer.start()
		_give_keyboard_to_page()
	else:
		_refresh_timer.stop()


func _turn_to(page: Page) -> void:
	_current = page
	_workspace.refresh()
	_workspace.remember("page", PAGES.keys()[_pages.find(page)])
	_show_library()
	_fit_to_window()
	_give_keyboard_to_page()


func _give_keyboard_to_page() -> void:
	if _current.is_visible_in_tree():
		_current.take_keyboard()
	elif _empty_state.is_visible_in_tree():
		_empty_state.grab_focus()


func _show_library() -> void:
	var is_empty := _current.needs_clips() and _workspace.library.get_clip_count() == 0
	# The first clips arrive by themselves, and must not take keys from elsewhere in the editor.
	var hands_over_keyboard := _empty_state.has_focus() and not is_empty
	_empty_state.visible = is_empty
	_empty_state.show_folder(_workspace.library_path)
	for page in _pages:
		page.visible = page == _current and not is_empty
		page.tools.visible = page.visible
	_library_tools.visible = _current.uses_library()
	_problems.show_problems(_workspace.library.get_problems())
	if hands_over_keyboard:
		_give_keyboard_to_page()


func _on_recording_changed(is_running: bool) -> void:
	_record.disabled = is_running
	_empty_state.record_button.disabled = is_running
