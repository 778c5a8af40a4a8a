@tool
extends VBoxContainer
## What a run that has ended came to, and what can be done with it.

signal use_pressed(policy_file: String)
signal test_pressed(policy_file: String, pairs: int)
## With the options of `tune` that go on from the run.
signal go_on_pressed(options: PackedStringArray)
signal new_run_pressed

const Look := preload("../../viewer/look.gd")
const Notice := preload("../../viewer/notice.gd")
const Playback := preload("../../viewer/playback.gd")
const Run := preload("../run.gd")
const SideBySide := preload("../../viewer/side_by_side.gd")
const TradeChart := preload("trade_chart.gd")
const Versions := preload("versions.gd")
const Wording := preload("../../viewer/wording.gd")
const NO_PATTERN := (
	"Your labels fit no taste better than chance would, so the character is unchanged. "
	+ "Keep to one question, and press Teach More."
)
const UNVERIFIED := "This policy has not been verified on the task. Test it before you use it."
const RAISE_TOLERANCE := "raise task_tolerance."
const CHOOSE_BOLDER := "choose another policy from the menu, or let more go in a new run."
const DEFAULT_PAIRS := 30
const MORE_LABELS := 20

var _run: Run
var _library: KnackLibrary
## What blind tests have found, by the policy's content.
var _verdicts: Dictionary[String, Dictionary] = {}
var _previewed := []

var _preview := SideBySide.new("Before", "After")
var _playback := Playback.new()
var _report := HBoxContainer.new()
var _notice := Notice.new()
var _chart := TradeChart.new()
var _policy_row: HBoxContainer
var _version := Versions.new()
var _roll_back: Button
var _pairs: SpinBox
var _resume: Button
var _teach_more: Button


func _init(run: Run) -> void:
	_run = run
	name = "Outcome"
	for view in _preview.views:
		_playback.add_view(view)
	_playback.show_trails()
	_notice.size_flags_horizontal = SIZE_EXPAND_FILL
	_report.name = "Report"
	_report.add_child(_notice)
	_report.add_child(_chart)
	var buttons := HFlowContainer.new()
	buttons.alignment = FlowContainer.ALIGNMENT_CENTER
	for child: Control in [_preview, _playback, _report, buttons]:
		add_child(child)
	_policy_row = Look.add_row(buttons)
	_add_policy_buttons(_policy_row)
	_add_run_buttons(Look.add_row(buttons))


func show_run(library: KnackLibrary) -> void:
	_library = library
	var is_saved := FileAccess.file_exists(_run.policy_file("last"))
	var is_finished := _run.has_finished()
	_resume.visible = is_saved and not is_finished
	_teach_more.visible = is_saved and is_finished
	var task: Variant = _run.status.get("task")
	_chart.show_trades({} if task == null else task)
	if is_saved:
		_version.list(_run)
	var has_no_pattern: bool = is_finished and not _run.status.get("has_taste", true)
	_policy_row.visible = is_saved and _version.item_count > 0 and not has_no_pattern
	if _policy_row.visible:
		_show_version()
		return
	_show_preview([])
	if has_no_pattern:
		_notice.say("Knack found no pattern", NO_PATTERN)
	else:
		_notice.say("Nothing is trained yet", "Your labels are kept, and count when you go on.")


func has_preview() -> bool:
	return visible and _preview.visible


## `report` is that of `compare`.
func keep_verdict(policy_file: String, report: Dictionary) -> void:
	_verdicts[FileAccess.get_md5(policy_file)] = report


func _add_policy_buttons(row: HBoxContainer) -> void:
	var use := Look.add_text_button(
		row, "Use This Policy", "Save it beside the scene, and give it to the scene's agents"
	)
	use.pressed.connect(func() -> void: use_pressed.emit(_version.chosen().file))
	_version.item_selected.connect(_show_version.unbind(1))
	row.add_child(_version)
	_roll_back = Look.add_text_button(
		row, "Roll Back", "Train on from this snapshot. What came after is set aside."
	)
	_roll_back.pressed.connect(_go_on_from_snapshot)
	var test := Look.add_text_button(row, "Blind Test", "Is it better than the old policy?")
	test.pressed.connect(
		func() -> void: test_pressed.emit(_version.chosen().file, Look.read_number(_pairs))
	)
	_pairs = Look.add_number(row, "pairs", 1, 1000)
	_pairs.tooltip_text = "How many pairs the blind test shows. More give a surer answer."
	_pairs.value = DEFAULT_PAIRS
	row.add_child(VSeparator.new())


func _add_run_buttons(row: HBoxContainer) -> void:
	_resume = Look.add_text_button(row, "Resume", "Go on from where the run was last saved")
	_resume.pressed.connect(_go_on.bind("--resume", false))
	_teach_more = Look.add_text_button(
		row, "Teach More", "Go on for %d more labels, and train on" % MORE_LABELS
	)
	_teach_more.pressed.connect(_go_on.bind("--resume", true))
	var new_run := Look.add_text_button(
		row, "New Run", "Start again from the scene's policy. This run and all labels are kept."
	)
	new_run.pressed.connect(new_run_pressed.emit)


func _show_version() -> void:
	var version := _version.chosen()
	var is_result: bool = version.file == _run.policy_file("best")
	_roll_back.visible = version.has("steps")
	_show_preview(_run.status.get("preview", []) if is_result else [])
	var heading := "A new policy for " + _run.scene_path.get_file()
	var lines: PackedStringArray = []
	var verdict: Dictionary = _verdicts.get(FileAccess.get_md5(version.file), {})
	if not verdict.is_empty():
		heading = "Blind test: %s for the new policy" % Wording.percent(verdict.win_rate)
		lines.append(verdict.in_words)
	var task: Variant = _run.status.get("task")
	if task != null and (is_result or task.kept == null):
		lines.append(task.in_words.replace(RAISE_TOLERANCE, CHOOSE_BOLDER))
	if not is_result:
		lines.append(UNVERIFIED)
	_notice.say(heading, " ".join(lines))


func _show_preview(ids: Array) -> void:
	_preview.visible = ids.size() == _preview.views.size()
	_playback.visible = _preview.visible
	_report.size_flags_vertical = SIZE_FILL if _preview.visible else SIZE_EXPAND_FILL
	if _preview.visible and ids != _previewed:
		for side in ids.size():
			_preview.views[side].show_clip(_library.load_clip(ids[side]))
		_playback.start()
	_previewed = ids


func _go_on_from_snapshot() -> void:
	var steps: int = _version.chosen().steps
	_version.select(0)
	_go_on("--roll-back=%d" % steps, false)


## Such as those of a blind test.
func _count_labels_since_run() -> int:
	var ended_at := _run.reported_at()
	var is_later := func(label: Dictionary) -> bool: return label.time > ended_at
	return _library.get_labels().filter(is_later).size()


func _go_on(from: String, wants_more: bool) -> void:
	# The status knows of "Enough Labels", which the run's saved settings do not.
	var labels: int = _run.status.wanted_labels
	if wants_more:
		labels = int(_run.status.labels) + _count_labels_since_run() + MORE_LABELS
	var behavior: String = "--behavior=" + _run.status.behavior
	go_on_pressed.emit(PackedStringArray([from, "--labels", str(labels), behavior]))
