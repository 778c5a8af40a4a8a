@tool
extends "../../viewer/notice.gd"
## What can be done with a run that has ended.

signal use_pressed(policy_file: String)
signal test_pressed(policy_file: String, pairs: int)
## With the options of `tune` that go on from the run.
signal go_on_pressed(options: PackedStringArray)
signal new_run_pressed

const Run := preload("../run.gd")
const Wording := preload("../../viewer/wording.gd")
const ADVICE := (
	"A blind test shows you the old and the new policy without saying which is which. "
	+ "The scene keeps its old policy until you use the new one."
)
const DEFAULT_PAIRS := 30
const MORE_LABELS := 50
const MORE_STEPS_SHARE := 0.25

var _run: Run
var _library: KnackLibrary
## What blind tests have found, by the policy's content.
var _verdicts: Dictionary[String, Dictionary] = {}
var _policy_rows: Array[HBoxContainer] = []
var _version := OptionButton.new()
var _snapshots: Array[int] = []
var _roll_back: Button
var _pairs: SpinBox
var _resume: Button
var _teach_more: Button


func _init(run: Run) -> void:
	super()
	_run = run
	name = "Outcome"
	_policy_rows = [Look.add_row(self), Look.add_row(self)]
	_version.name = "Version"
	_version.tooltip_text = "The policy to test or use: the latest, or an earlier snapshot"
	_version.focus_mode = FOCUS_NONE
	_version.item_selected.connect(_show_version.unbind(1))
	_policy_rows[0].add_child(_version)
	_roll_back = Look.add_text_button(
		_policy_rows[0], "Roll Back", "Train on from this snapshot. What came after is set aside."
	)
	_roll_back.pressed.connect(_go_on_from_snapshot)
	_add_test_and_use(_policy_rows[1])

	var row := Look.add_row(self)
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


func show_run(library: KnackLibrary) -> void:
	_library = library
	var snapshots: Array[int] = [0]
	for snapshot: Dictionary in _run.status.get("snapshots", []):
		if snapshot.steps != _run.status.steps:
			snapshots.insert(1, int(snapshot.steps))
	if snapshots != _snapshots:
		_snapshots = snapshots
		_version.clear()
		for steps in snapshots:
			var title := "Snapshot at %s steps" % Wording.grouped(steps)
			_version.add_item("Latest policy" if steps == 0 else title)
	var is_saved := FileAccess.file_exists(_run.policy_file())
	var is_finished := _run.has_finished()
	_resume.visible = is_saved and not is_finished
	_teach_more.visible = is_saved and is_finished
	var has_learned: bool = is_saved and _run.status.get("steps") != 0
	for row in _policy_rows:
		row.visible = has_learned
	if has_learned:
		_show_version()
	else:
		say("Nothing is trained yet", "Your labels are kept, and count when you go on.")


## `report` is that of `compare`.
func keep_verdict(policy_file: String, report: Dictionary) -> void:
	_verdicts[FileAccess.get_md5(policy_file)] = report


func _add_test_and_use(row: HBoxContainer) -> void:
	_pairs = Look.add_number(row, "pairs", 1, 1000)
	_pairs.tooltip_text = "How many pairs the blind test shows. More give a surer answer."
	_pairs.value = DEFAULT_PAIRS
	var test := Look.add_text_button(row, "Blind Test", "Is it better than the old policy?")
	test.pressed.connect(func() -> void: test_pressed.emit(_chosen(), Look.read_number(_pairs)))
	var use := Look.add_text_button(
		row, "Use This Policy", "Save it beside the scene, and give it to the scene's agents"
	)
	use.pressed.connect(func() -> void: use_pressed.emit(_chosen()))


func _chosen() -> String:
	return _run.policy_file(_snapshots[_version.selected])


func _show_version() -> void:
	_policy_rows[0].visible = _snapshots.size() > 1
	_roll_back.disabled = _version.selected == 0
	var verdict: Dictionary = _verdicts.get(FileAccess.get_md5(_chosen()), {})
	if verdict.is_empty():
		say("A new policy for " + _run.scene_path.get_file(), ADVICE)
	else:
		say(
			"Blind test: %s for the new policy" % Wording.percent(verdict.win_rate),
			verdict.in_words
		)


func _go_on_from_snapshot() -> void:
	var steps := _snapshots[_version.selected]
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
	var steps: int = _run.status.step_limit
	if wants_more:
		labels = int(_run.status.labels) + _count_labels_since_run() + MORE_LABELS
		steps += ceili(MORE_STEPS_SHARE * steps)
	var behavior: String = "--behavior=" + _run.status.behavior
	go_on_pressed.emit(
		PackedStringArray([from, "--labels", str(labels), "--steps", str(steps), behavior])
	)
