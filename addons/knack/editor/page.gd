@tool
extends VBoxContainer
## The base of the panel's pages. List a new one in `PAGES` in panel.gd.

## It has something to show, and asks the panel to turn to it.
@warning_ignore("unused_signal")
signal wanted
## It shows clips now, or no longer does.
@warning_ignore("unused_signal")
signal need_for_room_changed

const OpenScene := preload("open_scene.gd")
const StatusBar := preload("status_bar.gd")
const Workspace := preload("workspace.gd")

## These two are set before the page enters the tree.
var workspace: Workspace
var status_bar: StatusBar
## Shown in the panel's toolbar while this is the current page.
var tools := HBoxContainer.new()

var _seen_scene := "none yet"


# Polled, since saving a scene under another name changes its path too.
func _process(_delta: float) -> void:
	if is_visible_in_tree() and OpenScene.path() != _seen_scene:
		_seen_scene = OpenScene.path()
		_turn_to_scene()


## Whether the toolbar has the library's buttons on this page.
func uses_library() -> bool:
	return true


## Whether the page gives way to the empty state while the library has no clips.
func needs_clips() -> bool:
	return uses_library()


## Whether the panel should take up most of the window.
func needs_room() -> bool:
	return false


## Whether the editor's docks should make way.
func needs_width() -> bool:
	return false


## Called when the person turns to this page.
func take_keyboard() -> void:
	pass


## Called when the page is first in sight, and whenever it is with another scene open.
func _turn_to_scene() -> void:
	pass
