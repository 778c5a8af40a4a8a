@tool
extends "page.gd"
## Runs the audit on the open scene, and shows each finding with a clip of it.

const ClipBrowser := preload("clip_browser.gd")
const GodotProcess := preload("godot_process.gd")
const Look := preload("../viewer/look.gd")
const Notice := preload("../viewer/notice.gd")
const PanelWords := preload("panel_words.gd")
const VersionedJson := preload("versioned_json.gd")
const Wording := preload("../viewer/wording.gd")
const REPORT_VERSION := 1
const EXPLANATION := (
	"Knack plays the scene idle, at random and with a short training, and looks for ways in "
	+ "which the reward teaches the wrong thing. It takes a few seconds."
)
const TITLES: Dictionary[String, String] = {
	"no_signal": "There is nothing to learn from",
	"unreachable": "A reward is out of reach",
	"idling_wins": "Doing nothing wins",
	"ending_pays": "Failing early pays",
	"farmable": "A reward can be farmed",
	"path_drowns_outcome": "Penalties drown the outcome",
	"reward_disagrees_with_success": "Failing pays better than success",
	"verifier_suspect": "Success comes too easily",
	"world_not_reset": "The world does not reset",
	"constant_observation": "An observation never changes",
}

var _audit := GodotProcess.new()
var _scene_path := ""
var _findings := []
var _clips: KnackLibrary

var _start: Button
var _notice := Notice.new()
var _browser := ClipBrowser.new()
var _list := _browser.list
var _message := RichTextLabel.new()


func _init() -> void:
	tools.alignment = ALIGNMENT_END
	_start = Look.add_text_button(tools, "Audit Scene", "Look for flaws in the open scene's reward")
	_start.theme_type_variation = "FlatButton"
	_start.pressed.connect(_start_or_stop)
	_audit.printed.connect(_on_printed)
	_audit.finished.connect(_on_finished)
	_set_up_findings()
	for child: Node in [_notice, _browser, _audit]:
		add_child(child)


func uses_library() -> bool:
	return false


func take_keyboard() -> void:
	if _list.is_visible_in_tree():
		_list.grab_focus()


func _turn_to_scene() -> void:
	if not _audit.is_running():
		_show_last_report()


func _set_up_findings() -> void:
	var column := VBoxContainer.new()
	column.size_flags_horizontal = SIZE_EXPAND_FILL
	_browser.add_child(column)
	_browser.move_child(column, 0)
	_list.reparent(column, false)
	_list.size_flags_vertical = SIZE_EXPAND_FILL
	_list.size_flags_stretch_ratio = 0.6
	_list.item_selected.connect(_show_selected)
	_message.name = "Finding"
	_message.selection_enabled = true
	_message.size_flags_vertical = SIZE_EXPAND_FILL
	column.add_child(_message)
	_browser.hide()


## Where the command puts its report by default, so that one from a terminal shows here too.
func _folder() -> String:
	return "user://knack/audits/" + _scene_path.get_file().get_basename()


func _start_or_stop() -> void:
	if _audit.is_running():
		_audit.stop()
		return
	_scene_path = OpenScene.path()
	if _scene_path.is_empty():
		_say("There is no scene to audit", "Open a saved scene with an RLAgent in it.")
		return
	OpenScene.save_as_play_does()
	status_bar.dismiss()
	_start.text = "Stop"
	_say("Auditing " + _scene_path.get_file(), "Starting")
	_audit.start(_scene_path, ["audit", "--json"])


func _on_printed(line: String) -> void:
	if line.begins_with("Playing") or line.begins_with("Optimising"):
		_say("Auditing " + _scene_path.get_file(), line)


func _on_finished(failure: String) -> void:
	_start.text = "Audit Scene"
	if failure.is_empty():
		_show_last_report()
	elif _scene_path == OpenScene.path():
		_say("The audit failed", Wording.sentence(failure))
	else:
		var scene := _scene_path.get_file()
		status_bar.show_failure(Wording.sentence("Auditing %s failed: %s" % [scene, failure]))
		_show_last_report()


func _show_last_report() -> void:
	_scene_path = OpenScene.path()
	var report := VersionedJson.read(_folder().path_join("audit.json"), REPORT_VERSION)
	if report.has("problem"):
		_say("The last audit cannot be shown", Wording.sentence(report.problem))
	elif report.get("scene") != _scene_path:
		_say("Check the reward before training", EXPLANATION)
	elif report.findings.is_empty():
		var caveat := "A longer training may still find a flaw that this one did not."
		var heading := "The last audit of %s found no flaw" % _scene_path.get_file()
		_say(heading, " ".join(report.notes.map(PanelWords.of)) if report.notes else caveat)
	else:
		_list_findings(report.findings)


func _list_findings(findings: Array) -> void:
	_findings = findings
	_clips = KnackLibrary.open(_folder())
	_notice.hide()
	_browser.show()
	_list.clear()
	var root := _list.create_item()
	for finding: Dictionary in findings:
		var row := root.create_child()
		var title: String = TITLES.get(finding.kind, finding.kind)
		row.set_text(0, title + (" (%s)" % finding.channel if finding.channel else ""))
		row.set_tooltip_text(0, "Behavior: " + finding.behavior)
		row.set_icon(0, get_theme_icon("NodeWarning", "EditorIcons"))
	root.get_first_child().select(0)


func _show_selected() -> void:
	var finding: Dictionary = _findings[_list.get_selected().get_index()]
	_message.text = finding.message
	_browser.view.get_parent().visible = finding.clip != null
	if finding.clip != null:
		_browser.play(_clips.load_clip(finding.clip))


func _say(heading: String, explanation: String) -> void:
	_browser.hide()
	_notice.say(heading, explanation)
