@tool
extends "../page.gd"
## The whole loop for the open scene: label while `tune` trains, test the result blind, use it.

const GodotProcess := preload("../godot_process.gd")
const Guesses := preload("guesses.gd")
const Look := preload("../../viewer/look.gd")
const Outcome := preload("outcome.gd")
const PolicyUse := preload("../policy_use.gd")
const QuestionField := preload("../question_field.gd")
const Round := preload("round.gd")
const Run := preload("../run.gd")
const StartForm := preload("start_form.gd")
const Summary := preload("summary.gd")
const Wording := preload("../../viewer/wording.gd")
const SUFFIX := "-tuned"

var _run := Run.new(SUFFIX)
var _blind_test := GodotProcess.new()
var _tested_policy := ""
## The folder of the library that the run or the test was started on.
var _library_folder := ""
var _wants_new_run := false

var _form := StartForm.new()
var _round := Round.new()
var _outcome := Outcome.new(_run)
var _guesses := Guesses.new()
var _summary := Summary.new(_run)
var _question: QuestionField
var _cancel_test: Button


func _init() -> void:
	for view: Control in [_form, _round, _outcome]:
		view.size_flags_vertical = SIZE_EXPAND_FILL
		view.hide()
	for child: Node in [_summary, _guesses, _form, _round, _outcome, _run, _blind_test]:
		add_child(child)
	_guesses.changed.connect(_on_guesses_changed, CONNECT_DEFERRED)
	_form.show_pressed.connect(_record_by_hand)
	_run.changed.connect(_show)
	_run.ended.connect(_on_run_ended)
	_blind_test.finished.connect(_on_test_finished)
	_form.submitted.connect(_start)
	_form.cancelled.connect(_offer_new_run.bind(false))
	_outcome.new_run_pressed.connect(_offer_new_run.bind(true))
	_outcome.go_on_pressed.connect(_go_on)
	_outcome.test_pressed.connect(_start_test)
	_outcome.use_pressed.connect(_use)


func _ready() -> void:
	_question = QuestionField.new(workspace, _round)
	tools.add_child(_question)
	_cancel_test = Look.add_text_button(tools, "Cancel Test", "Your answers so far stay as labels")
	_cancel_test.theme_type_variation = "FlatButton"
	_cancel_test.pressed.connect(_blind_test.stop)
	workspace.opened.connect(_on_library_opened)
	workspace.changed.connect(_show)
	# The run chooses its next pairs anew after each answer.
	_run.changed.connect(workspace.refresh, CONNECT_DEFERRED)
	_round.label_added.connect(workspace.changed.emit.unbind(1), CONNECT_DEFERRED)
	visibility_changed.connect(_follow_newest_run, CONNECT_DEFERRED)


func _notification(what: int) -> void:
	if what == NOTIFICATION_PREDELETE and _blind_test.is_running():
		_withdraw_request()


func needs_clips() -> bool:
	return false


func needs_room() -> bool:
	return _round.visible or _outcome.has_preview()


func needs_width() -> bool:
	return _round.visible


func take_keyboard() -> void:
	if _round.is_visible_in_tree():
		_round.grab_focus()


func _is_busy() -> bool:
	return _run.is_running() or _blind_test.is_running()


func _turn_to_scene() -> void:
	_wants_new_run = false
	_form.look_at_scene()
	_follow_newest_run()


## A run that is under way stays on the page, whatever scene is open.
func _follow_newest_run() -> void:
	if is_visible_in_tree() and not _is_busy():
		_run.follow_newest(OpenScene.path())
	_show()


func _on_library_opened() -> void:
	if workspace.library.get_folder() != _library_folder:
		_blind_test.stop()
		if _run.is_own():
			_run.stop()
	_round.open(workspace.library)


func _offer_new_run(is_wanted: bool) -> void:
	_wants_new_run = is_wanted
	_show()


func _show() -> void:
	if workspace.library == null or not is_visible_in_tree():
		return
	var is_busy := _is_busy()
	var has_outcome := not (is_busy or _wants_new_run or _run.status.is_empty())
	if is_busy and not _round.visible:
		_round.open(workspace.library)
	_round.visible = is_busy
	_question.visible = is_busy
	_cancel_test.visible = _blind_test.is_running()
	_summary.visible = has_outcome or _run.is_running()
	_guesses.visible = _summary.visible and not _blind_test.is_running()
	if _guesses.visible:
		_guesses.show_guesses(workspace.library, _run.status)
	_outcome.visible = has_outcome
	_form.visible = not (is_busy or has_outcome)
	if is_busy:
		var to_go := _run.number("wanted_labels") - _run.number("labels")
		_round.answers_to_go = 0 if _blind_test.is_running() else to_go
		_explain_pause()
		_round.catch_up()
	elif has_outcome:
		_outcome.show_run(workspace.library)
	else:
		_form.show_form(workspace.library.get_statistics().labels, not _run.status.is_empty())
	need_for_room_changed.emit()


## Says why there is no pair to judge.
func _explain_pause() -> void:
	var state := _run.state()
	if _blind_test.is_running():
		_round.say_meanwhile(
			"Blind test", "Both policies are being recorded. Each pair has a clip of either."
		)
	elif state == "stopping":
		_round.say_meanwhile("Saving the run", "Your labels are kept.")
	elif state == "starting":
		_round.say_meanwhile("Starting " + _run.scene_path.get_file(), "It runs in the background.")
	elif state == "waiting" and not _run.is_own():
		_round.say_meanwhile("This run was started elsewhere", _run.status.message)
	elif _run.status.labels >= _run.status.wanted_labels:
		_round.say_meanwhile("That is all the labels", _run.status.message, _progress())
	else:
		var heading := "Recording clips" if state == "recording" else "Choosing pairs"
		_round.say_meanwhile(heading, "The next pairs appear here by themselves.", _progress())


## Of a recording or a trial, or else of training.
func _progress() -> float:
	var counts: Variant = _run.status.get("progress")
	if counts == null:
		counts = [_run.number("steps"), _run.number("step_limit")]
	return float(counts[0]) / counts[1] if counts[1] > 0 else -1.0


func _on_guesses_changed(failure: String) -> void:
	if not failure.is_empty():
		status_bar.show_failure(Wording.sentence("That was not saved: " + failure))
	elif not _run.is_running():
		status_bar.show_success("That counts from the next run on, or when you press Teach More.")
	_show()


func _record_by_hand() -> void:
	OpenScene.save_as_play_does()
	var command: PackedStringArray = [
		"record", "--manual", "--library", workspace.library.get_folder()
	]
	if not GodotProcess.start_in_window(OpenScene.path(), command):
		status_bar.show_failure("Godot could not be started.")


## Readies the page for a command on the open library, and gives the start of its line.
func _prepare(command: String) -> PackedStringArray:
	OpenScene.save_as_play_does()
	status_bar.dismiss()
	# Or the last request of the command before would show.
	workspace.refresh()
	_wants_new_run = false
	_library_folder = workspace.library.get_folder()
	take_keyboard.call_deferred()
	return [command, "--library", _library_folder]


func _start(options: PackedStringArray) -> void:
	_run.start(OpenScene.path(), _prepare("tune") + options)


func _go_on(options: PackedStringArray) -> void:
	_run.go_on(_prepare("tune") + options)


func _on_run_ended(failure: String) -> void:
	if _run.state() == "interrupted" or not failure.is_empty():
		_withdraw_request()
	if not failure.is_empty():
		var scene := _run.scene_path.get_file()
		status_bar.show_failure(Wording.sentence("Teaching %s failed: %s" % [scene, failure]))


## A command that was killed, or has crashed, leaves its request for labels behind.
func _withdraw_request() -> void:
	DirAccess.remove_absolute(_library_folder.path_join("request.json"))


func _start_test(policy_file: String, pairs: int) -> void:
	_tested_policy = policy_file
	var options: PackedStringArray = [
		"--before", _run.policy_file("baseline"), "--after", policy_file
	]
	options.append_array(["--pairs", str(pairs)])
	options.append_array(["--behavior=" + _run.status.behavior, "--json"])
	_blind_test.start(_run.scene_path, _prepare("compare") + options)
	_show()


func _on_test_finished(failure: String) -> void:
	_withdraw_request()
	if not failure.is_empty():
		status_bar.show_failure(Wording.sentence("The blind test failed: " + failure))
	elif _blind_test.report.has("win_rate"):
		_outcome.keep_verdict(_tested_policy, _blind_test.report)
	_show()


func _use(policy_file: String) -> void:
	PolicyUse.give(policy_file, _run.scene_path, _run.status.behavior, SUFFIX, status_bar)
