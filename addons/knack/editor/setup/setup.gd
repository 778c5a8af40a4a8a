@tool
extends Node
## Offers "Make This Character Learn", in the Scene dock's menu and wherever `start()` is called.

signal applied

const Plan := preload("plan.gd")
const SetupDialog := preload("setup_dialog.gd")
const StatusBar := preload("../status_bar.gd")
const TITLE := "Make This Character Learn"

var _status: StatusBar
var _dialog := SetupDialog.new()
var _menu := SceneMenu.new()
## Only a plugin may add a menu or open the panel.
var _plugin := EditorPlugin.new()


class SceneMenu:
	extends EditorContextMenuPlugin
	signal chosen

	func _popup_menu(paths: PackedStringArray) -> void:
		var root := EditorInterface.get_edited_scene_root()
		if paths.size() == 1 and Plan.obstacle(root.get_node_or_null(paths[0])).is_empty():
			var icon := load("res://addons/knack/icons/agent.svg")
			add_context_menu_item(TITLE + "...", _choose, icon)

	# A lambda would keep this menu alive for ever.
	func _choose(_nodes: Array) -> void:
		chosen.emit()


func _init(status: StatusBar) -> void:
	_status = status
	add_child(_dialog)
	add_child(_plugin)
	_menu.chosen.connect(start)
	_dialog.applied.connect(_on_applied)


func _enter_tree() -> void:
	_plugin.add_context_menu_plugin(EditorContextMenuPlugin.CONTEXT_SLOT_SCENE_TREE, _menu)


func _exit_tree() -> void:
	_plugin.remove_context_menu_plugin(_menu)


## For the node that is selected.
func start() -> void:
	var selected := EditorInterface.get_selection().get_selected_nodes()
	var body: Node = selected[0] if selected.size() == 1 else null
	var obstacle := Plan.obstacle(body)
	if obstacle:
		_status.show_warning(obstacle)
	else:
		_status.dismiss()
		_dialog.ask(body)


func _on_applied(has_reward: bool) -> void:
	_plugin.make_bottom_panel_item_visible(_status.get_parent())
	applied.emit()
	if has_reward:
		_status.show_success("Added the agent. Press Train.", true)
	else:
		_status.show_warning("Added the agent. Put a reward node under it, and press Train.")
