@tool
extends VBoxContainer
## A strip that tells how a run is going, with the buttons that end it.

const Look := preload("../../viewer/look.gd")
const PanelWords := preload("../panel_words.gd")
const Run := preload("../run.gd")
const StartForm := preload("start_form.gd")
const Wording := preload("../../viewer/wording.gd")

var _run: Run
var _state: Label
var _labels: Label
var _label_bar: ProgressBar
var _steps: Label
var _step_bar: ProgressBar
var _warnings: Label
var _finish: Button
var _stop: Button


func _init(run: Run) -> void:
	_run = run
	name = "Summary"
	var row := Look.add_row(self)
	_state = Look.add_line(row, "State")
	_state.theme_type_variation = "HeaderSmall"
	_label_bar = _add_bar(row)
	_labels = _add_caption(_label_bar, "Labels")
	_step_bar = _add_bar(row)
	_steps = _add_caption(_step_bar, "Steps")
	_finish = Look.add_text_button(
		row, "Enough Labels", "Ask for no more, and finish training on those there are"
	)
	_finish.pressed.connect(run.order.bind("finish"))
	_stop = Look.add_text_button(row, "Stop", "Save and stop. You can resume later.")
	_stop.pressed.connect(run.stop)
	_warnings = Look.add_paragraph(self, "Warnings")
	run.changed.connect(_show_run)


func _notification(what: int) -> void:
	if what == NOTIFICATION_THEME_CHANGED:
		_warnings.add_theme_color_override("font_color", Look.color(self, "warning_color"))
		_stop.icon = get_theme_icon("Stop", "EditorIcons")
		for bar: ProgressBar in [_label_bar, _step_bar]:
			Look.style_bar(bar, self, 24, 0.3)


func _add_bar(row: Control) -> ProgressBar:
	var bar := ProgressBar.new()
	bar.show_percentage = false
	bar.size_flags_horizontal = SIZE_EXPAND_FILL
	bar.size_flags_vertical = SIZE_SHRINK_CENTER
	row.add_child(bar)
	return bar


func _add_caption(bar: ProgressBar, caption_name: String) -> Label:
	var caption := Look.add_line(bar, caption_name)
	caption.horizontal_alignment = HORIZONTAL_ALIGNMENT_CENTER
	caption.vertical_alignment = VERTICAL_ALIGNMENT_CENTER
	caption.set_anchors_preset(PRESET_FULL_RECT)
	caption.grow_vertical = GROW_DIRECTION_BOTH
	return caption


func _show_run() -> void:
	var status := _run.status
	var state := _run.state()
	var labels: int = status.get("labels", 0)
	var wanted: int = status.get("wanted_labels", 0)
	_state.text = _run.heading()
	_state.tooltip_text = _run.folder
	_show_share(_label_bar, _labels, labels, wanted, "labels")
	_show_share(_step_bar, _steps, _run.number("steps"), _run.number("step_limit"), "steps")
	# A warning is about the latest policy. A result that was verified afterwards has outlived it.
	var warnings: Variant = status.get("warnings") if status.get("task") == null else null
	_warnings.text = "\n".join(warnings.map(PanelWords.of)) if warnings is Array else ""
	_warnings.visible = not _warnings.text.is_empty()

	_finish.visible = _run.is_running()
	_stop.visible = _run.is_running()
	_stop.disabled = state == "stopping"
	var is_asking := labels < wanted and state not in ["starting", "stopping"]
	_finish.disabled = not is_asking or labels < StartForm.FEWEST_LABELS


func _show_share(bar: ProgressBar, caption: Label, done: int, total: int, unit: String) -> void:
	bar.visible = total > 0
	bar.ratio = float(done) / maxi(total, 1)
	var of_total := "" if done > total else " of " + Wording.grouped(total)
	caption.text = "%s%s %s" % [Wording.grouped(done), of_total, unit]
