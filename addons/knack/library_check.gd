@tool
extends Object
## Says so when the addon has no library for this platform. Nothing native can, and the editor runs
## this as it first scans the addon.

const Libraries := preload("libraries.gd")


static func _static_init() -> void:
	if Engine.is_editor_hint() and not Libraries.is_there(Libraries.find(OS.has_feature)):
		var platform := "%s (%s)" % [OS.get_name(), Engine.get_architecture_name()]
		var message := (
			"Knack has no library for %s in addons/knack/bin, so its nodes and its panel are missing. "
			+ "Install a release zip that has this platform, not the source code, and reopen the project."
		)
		push_error(message % platform)
		_show.call_deferred(message % platform)


static func _show(message: String) -> void:
	if DisplayServer.get_name() == "headless":
		return
	var dialog := AcceptDialog.new()
	dialog.name = "KnackLibraryMissing"
	dialog.title = "Knack cannot run here"
	dialog.dialog_text = message
	dialog.dialog_autowrap = true
	dialog.exclusive = false
	dialog.confirmed.connect(dialog.queue_free)
	dialog.canceled.connect(dialog.queue_free)
	# By name, since an exported game has no such class.
	Engine.get_singleton("EditorInterface").popup_dialog_centered(dialog, Vector2i(480, 0))
