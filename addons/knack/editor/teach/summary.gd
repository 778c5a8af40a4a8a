@tool
extends VBoxContainer
## A column that tells how a run is going, with the buttons that end it.

const Look := preload("../../viewer/look.gd")
const PanelWords := preload("../panel_words.gd")
const Run := preload("../run.gd")
const StartForm := preload("start_form.gd")
const Wording := preload("../../viewer/wording.gd")
const WIDTH := 240

var _run: Run
var _state: Label
var _labels: Label
var _label_bar: ProgressBar
var _steps: Label
var _step_bar: ProgressBar
var _warnings: Label
var _accuracy: Label
var _task: Label
var _buttons: HBoxContainer
var _finish: Button
var _stop: Button


func _init(run: Run) -> void:
	_run = run
	name = "Summary"
	_state = Look.add_line(self, "State")
	_state.theme_type_variation = "HeaderSmall"
	var scroll := ScrollContainer.new()
	scroll.horizontal_scroll_mode = ScrollContainer.SCROLL_MODE_DISABLED
	scroll.size_flags_vertical = SIZE_EXPAND_FILL
	add_child(scroll)
	var column := VBoxContainer.new()
	column.size_flags_horizontal = SIZE_EXPAND_FILL
	scroll.add_child(column)
	_warnings = Look.add_paragraph(column, "Warnings")
	_label_bar = _add_bar(column)
	_labels = _add_caption(_label_bar, "Labels")
	_step_bar = _add_bar(column)
	_steps = _add_caption(_step_bar, "Steps")
	_accuracy = Look.add_paragraph(column, "Accuracy")
	_task = Look.add_paragraph(column, "Task")

	_buttons = Look.add_row(self)
	_finish = Look.add_text_button(
		_buttons, "Enough Labels", "Ask for no more, and finish training on those there are"
	)
	_finish.size_flags_horizontal = SIZE_EXPAND_FILL
	_finish.pressed.connect(run.order.bind("finish"))
	_stop = Look.add_text_button(_buttons, "Stop", "Save and stop. You can resume later.")
	_stop.pressed.connect(run.stop)
	run.changed.connect(_show_run)


func _notification(what: int) -> void:
	if what == NOTIFICATION_THEME_CHANGED:
		custom_minimum_size.x = Look.scaled(self, WIDTH)
		_warnings.add_theme_color_override("font_color", Look.color(self, "warning_color"))
		_stop.icon = get_theme_icon("Stop", "EditorIcons")
		for bar: ProgressBar in [_label_bar, _step_bar]:
			Look.style_bar(bar, self, 24, 0.3)


func _add_bar(column: Control) -> ProgressBar:
	var bar := ProgressBar.new()
	bar.show_percentage = false
	column.add_child(bar)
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
	_state.text = _run.heading()
	_state.tooltip_text = _run.folder
	var labels: int = status.get("labels", 0)
	var wanted: int = status.get("wanted_labels", 0)
	_show_share(_label_bar, _labels, labels, wanted, "labels")
	_show_share(_step_bar, _steps, _run.number("steps"), _run.number("step_limit"), "steps")
	var warnings: Variant = status.get("warnings")
	_fill(_warnings, "\n".join(warnings.map(PanelWords.of)) if warnings is Array else null)
	_fill(_accuracy, status.get("accuracy_in_words"))
	_fill(_task, _describe_task(status.get("recent")))

	_buttons.visible = _run.is_running()
	_stop.disabled = state == "stopping"
	var is_asking := labels < wanted and state not in ["starting", "stopping"]
	_finish.disabled = not is_asking or labels < StartForm.FEWEST_LABELS


func _show_share(bar: ProgressBar, caption: Label, done: int, total: int, unit: String) -> void:
	bar.visible = total > 0
	bar.ratio = float(done) / maxi(total, 1)
	var of_total := "" if done > total else " of " + Wording.grouped(total)
	caption.text = "%s%s %s" % [Wording.grouped(done), of_total, unit]


func _fill(paragraph: Label, text: Variant) -> void:
	paragraph.text = "" if text == null else text
	paragraph.visible = not paragraph.text.is_empty()


func _describe_task(recent: Variant) -> String:
	if recent == null:
		return ""
	if recent.success_rate > 0.0:
		return "It succeeds at its task in %s of episodes." % Wording.percent(recent.success_rate)
	return "Its task reward is %.1f an episode." % recent.mean_return
