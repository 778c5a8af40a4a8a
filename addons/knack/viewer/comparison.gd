@tool
extends VBoxContainer
## Two clips side by side, and the answer to which is better: in the editor's panel and in a game.

signal label_added(label: Dictionary)

const AnswerBar := preload("answer_bar.gd")
const ClipView := preload("clip_view.gd")
const Look := preload("look.gd")
const Notice := preload("notice.gd")
const PairQueue := preload("pair_queue.gd")
const Playback := preload("playback.gd")
const SideBySide := preload("side_by_side.gd")
const Wording := preload("wording.gd")
## By then the present pair is on screen.
const PREFETCH_DELAY_SECONDS := 0.2
const MARK_TIP := "Mark this moment (M)\nYour next answer is then about this moment alone."

## Stored with each label.
var question := Wording.DEFAULT_QUESTION

var _library: KnackLibrary
var _queue: PairQueue
var _pair: PairQueue.Pair
var _requested := 0
## The seconds into the pair that the person has marked.
var _moment := 0.0

var _stage := SideBySide.new("A", "B")
var _views: Array[ClipView] = _stage.views
var _notice := Notice.new()
var _playback := Playback.new()
var _mark: Button
var _statistics := Label.new()
var _failure := Label.new()
var _answers := AnswerBar.new()
var _prefetch_timer := Timer.new()


func _init() -> void:
	name = "Comparison"
	focus_mode = FOCUS_ALL
	size_flags_vertical = SIZE_EXPAND_FILL
	for view in _views:
		_playback.add_view(view)
	_notice.hide()
	_statistics.name = "Statistics"
	_statistics.mouse_filter = MOUSE_FILTER_PASS
	_statistics.self_modulate.a = 0.8
	_failure.name = "Failure"
	_failure.autowrap_mode = TextServer.AUTOWRAP_WORD_SMART
	_failure.max_lines_visible = 3
	_failure.horizontal_alignment = HORIZONTAL_ALIGNMENT_CENTER
	_failure.hide()
	_answers.answered.connect(_on_answered)
	_prefetch_timer.one_shot = true
	_prefetch_timer.ignore_time_scale = true
	_prefetch_timer.timeout.connect(func() -> void: _queue.prefetch())

	var controls := HBoxContainer.new()
	controls.alignment = ALIGNMENT_CENTER
	controls.add_child(_playback)
	_mark = Look.add_flat_button(controls, "Moment", MARK_TIP)
	_mark.toggle_mode = true
	_mark.toggled.connect(_on_marked)
	controls.add_child(_statistics)
	for child: Node in [_stage, _notice, controls, _failure, _answers, _prefetch_timer]:
		add_child(child)


func _notification(what: int) -> void:
	match what:
		NOTIFICATION_THEME_CHANGED:
			_failure.add_theme_color_override("font_color", Look.color(self, "error_color"))
			_show_icons.call_deferred()
		NOTIFICATION_FOCUS_ENTER, NOTIFICATION_FOCUS_EXIT:
			_answers.has_keyboard = what == NOTIFICATION_FOCUS_ENTER
		NOTIFICATION_VISIBILITY_CHANGED:
			catch_up.call_deferred()
		NOTIFICATION_MOUSE_ENTER:
			# As the editor's 3D view does, which would otherwise keep the keys after a stray move.
			offer_keyboard()


func _gui_input(event: InputEvent) -> void:
	if event is InputEventKey and handle_key(event):
		accept_event()


func open(library: KnackLibrary) -> void:
	_library = library
	_queue = _new_queue()
	_pair = null
	catch_up()


## Call it when the library has changed. Nothing is loaded while the comparison is hidden.
func catch_up() -> void:
	if _library == null or not is_visible_in_tree():
		return
	if _pair == null:
		_show_pair(_queue.take())
	else:
		_show_state()


## Takes the keyboard, unless someone is typing.
func offer_keyboard() -> void:
	if _library != null and is_visible_in_tree():
		if not Look.is_text_field(get_viewport().gui_get_focus_owner()):
			grab_focus()


## Returns whether the key is one of the comparison's.
func handle_key(key: InputEventKey) -> bool:
	if key.pressed and key.get_keycode_with_modifiers() == KEY_M and _mark.visible:
		_mark.button_pressed = _mark.button_pressed == key.echo
		return true
	return key.pressed and (_answers.handle_key(key) or _playback.handle_key(key))


func _new_queue() -> PairQueue:
	return PairQueue.new(_library)


func _summarize(statistics: Dictionary) -> String:
	return Wording.summary(statistics)


func _show_icons() -> void:
	Look.set_icon(_mark, "moment")


func _on_marked(is_marked: bool) -> void:
	_moment = _playback.shown_time()
	_mark.text = "at %.1f s" % _moment if is_marked else ""


func _on_answered(answer: String) -> void:
	if answer == "undo":
		_undo()
	elif _can_vote():
		_label(answer)
	else:
		# A pair that could not be seen gets no label, not even a skip.
		_show_pair(_queue.take())


func _label(choice: String) -> void:
	var details := {"question": question, "seconds": _playback.seconds_shown}
	if _mark.button_pressed:
		details.moment = _moment
	var label := _library.add_label(_pair.ids[0], _pair.ids[1], choice, details)
	if label.has("error"):
		# If a clip has gone since it was loaded, this shows it and lets the person move on.
		var reloaded := PairQueue.Pair.new(_library, _pair.ids)
		if not reloaded.is_sound():
			_show_pair(reloaded)
		_fail("Your answer was not saved: " + label.error)
		return
	_answers.flash(choice)
	_queue.forget(_pair)
	_show_pair(_queue.take())
	label_added.emit(label)


func _undo() -> void:
	var label := _library.undo()
	if label.has("error"):
		_fail("The label was not taken back: " + label.error)
	elif not label.is_empty():
		if _pair != null:
			_queue.put_back(_pair)
		_answers.flash("undo")
		_show_pair(PairQueue.Pair.new(_library, [label.a, label.b]))


func _fail(message: String) -> void:
	_failure.text = Wording.sentence(message)
	_failure.show()


func _can_vote() -> bool:
	return _pair != null and _views[0].has_clip and _views[1].has_clip


func _show_pair(pair: PairQueue.Pair) -> void:
	_pair = pair
	_failure.hide()
	_notice.hide()
	_stage.visible = pair != null
	_playback.visible = pair != null
	_mark.visible = pair != null
	_mark.button_pressed = false
	if pair == null:
		_explain_no_pair()
	else:
		for side in _views.size():
			_views[side].show_clip(pair.clips[side])
		_playback.start()
		_prefetch_timer.start(PREFETCH_DELAY_SECONDS)
	_show_state()


func _explain_no_pair() -> void:
	var problems := _library.get_problems()
	if _library.get_clip_count() == 0 and not problems.is_empty():
		_notice.say("No clips can be shown", Wording.sentence(problems[0]))
	elif _library.get_clip_count() == 0:
		_notice.say("No clips yet", "Clips appear here as soon as they are recorded.")
	elif _library.get_statistics().own_labels > 0:
		_notice.say("All done for now", "No pair is left for you. New clips bring new pairs.")
	else:
		_notice.say("Nothing to compare yet", "A pair takes two clips of one behavior and length.")


func _show_state() -> void:
	var statistics := _library.get_statistics()
	if _requested == 0 and statistics.requested > 0:
		# The pairs that training waits for go first.
		_queue.clear()
	_requested = statistics.requested
	_statistics.text = _summarize(statistics)
	_statistics.tooltip_text = Wording.details(statistics)
	_answers.allow(_can_vote(), _pair != null, _library.can_undo())
