extends "../support/case.gd"

const LIBRARY = "user://library"

var labels = []


class Scripted:
	extends PreferenceViewer

	func _ready():
		question = "Which [b]hero[/b] is bolder?"

	func _notification(_what):
		pass


func test_each_key_stores_its_answer_before_the_signal():
	await record(5)
	var viewer = await open(Scripted.new())
	var stored = []
	viewer.label_added.connect(func(_label): stored.append(stored_choices().size()))
	for key in [KEY_LEFT, KEY_RIGHT, KEY_DOWN, KEY_UP, KEY_A, KEY_B, KEY_T, KEY_S]:
		press(key)
	check_equal(stored_choices(), ["a", "b", "tie", "skip", "a", "b", "tie", "skip"])
	check_equal(stored, [1, 2, 3, 4, 5, 6, 7, 8])
	check_equal(labels[0].question, "Which [b]hero[/b] is bolder?")
	check_equal(part(viewer, "Question").text, "Which [b]hero[/b] is bolder?")
	check_equal(viewer.get_child_count(), 0)


func test_undo_brings_back_pairs_in_order_and_none_is_lost_or_asked_twice():
	await record(3)
	var viewer = await open()
	for key in [KEY_LEFT, KEY_LEFT, KEY_Z, KEY_Z, KEY_Z]:
		press(key)
		await prefetch()
	check_equal(stored_choices(), [])
	for _pair in 4:
		press(KEY_RIGHT)
		await prefetch()
	check_equal(stored_choices(), ["b", "b", "b"])
	var pairs = labels.map(func(label): return [label.a, label.b])
	check_equal(pairs.slice(2, 4), pairs.slice(0, 2))
	check_equal(notices(viewer), ["All done for now"])
	press(KEY_Z)
	check_equal(notices(viewer), [])


func test_held_typed_modified_and_hidden_keys_store_nothing():
	await record(3)
	var viewer = await open()
	press(KEY_LEFT, {"echo": true})
	press(KEY_S, {"ctrl_pressed": true})
	var field = LineEdit.new()
	add_child(field)
	field.grab_focus()
	press(KEY_A)
	press(KEY_DOWN)
	field.free()
	viewer.hide()
	press(KEY_LEFT)
	check_equal(stored_choices(), [])
	viewer.show()
	await ticks(1)
	press(KEY_LEFT)
	check_equal(stored_choices(), ["a"])


func test_nothing_renders_or_plays_while_hidden():
	await record(2)
	var viewer = await open()
	var viewports = viewer.find_children("*", "SubViewport", true, false)
	var is_rendering = func(it): return it.render_target_update_mode != SubViewport.UPDATE_DISABLED
	check_equal(viewports.map(is_rendering), [true, true])
	viewer.hide()
	check_equal(viewports.map(is_rendering), [false, false])
	var position = part(viewer, "Timeline").value
	await ticks(10)
	check_equal(part(viewer, "Timeline").value, position)


func test_both_sides_keep_one_clock():
	await record(2)
	var viewer = await open()
	var replays = viewer.find_children("*", "KnackReplay", true, false)
	var places = func():
		return replays.map(func(it): return it.get_stage().get_node("Hero").position)
	press(KEY_SPACE)
	press(KEY_R)
	var before = places.call()
	part(viewer, "Timeline").value = 0.5
	var after = places.call()
	check(after[0].x > before[0].x, "the left clip moved")
	check(is_equal_approx(after[0].x - before[0].x, after[1].x - before[1].x), "both moved as far")


func test_a_pair_that_cannot_be_shown_names_the_cause_and_gets_no_label():
	await record(3)
	for file in DirAccess.get_files_at(LIBRARY + "/stages"):
		DirAccess.remove_absolute(LIBRARY + "/stages/" + file)
	var viewer = await open()
	check_equal(notices(viewer), ["This clip cannot be shown", "This clip cannot be shown"])
	check("missing" in part(viewer, "Explanation").text, part(viewer, "Explanation").text)
	check(part(viewer, "Tie").disabled and not part(viewer, "Skip").disabled, "only Skip is on")
	press(KEY_LEFT)
	press(KEY_UP)
	check_equal(stored_choices(), [])


func test_a_clip_that_goes_while_it_is_watched_does_not_trap_the_person():
	await record(2)
	var viewer = await open()
	var shelf = LIBRARY + "/clips/"
	DirAccess.remove_absolute(shelf + DirAccess.get_files_at(shelf)[0])
	press(KEY_LEFT)
	check_equal(notices(viewer), ["This clip cannot be shown"])
	press(KEY_UP)
	check(not part(viewer, "Failure").visible, "Skip moves on")
	check_equal(stored_choices(), [])


func test_a_failed_write_is_shown_and_the_pair_stays():
	await record(2)
	var viewer = await open()
	FileAccess.open(LIBRARY + "/labels", FileAccess.WRITE).close()
	press(KEY_LEFT)
	check(part(viewer, "Failure").visible and "cannot write" in part(viewer, "Failure").text)
	check_equal(labels, [])
	DirAccess.remove_absolute(LIBRARY + "/labels")
	press(KEY_RIGHT)
	check_equal(stored_choices(), ["b"])
	check(not part(viewer, "Failure").visible, "the failure is gone")


func test_an_empty_viewer_picks_up_clips_as_they_come():
	var viewer = await open()
	check_equal(notices(viewer), ["No clips yet"])
	press(KEY_LEFT)
	await record(2)
	await until(func(): return notices(viewer).is_empty())
	press(KEY_DOWN)
	check_equal(stored_choices(), ["tie"])


func test_a_judges_labels_are_shown_as_such_with_its_agreement():
	await record(2)
	var viewer = await open()
	press(KEY_LEFT)
	var file = FileAccess.open("user://judged.jsonl", FileAccess.WRITE)
	var pair = {"a": labels[0].a, "b": labels[0].b}
	file.store_line(
		JSON.stringify(pair.merged({"choice": "a", "judge": "script", "person": "rule"}))
	)
	file.store_line(JSON.stringify(pair.merged({"choice": "b", "judge": "model", "person": "net"})))
	file.close()
	check_equal(KnackLibrary.open(LIBRARY).import_labels("user://judged.jsonl").get("added"), 2)
	var line = part(viewer, "Statistics")
	await until(func(): return line.text.begins_with("3 labels"))
	check("(1 scripted, 1 by a model)" in line.text and "judge agrees 50%" in line.text, line.text)


func test_a_copy_has_one_interface():
	var copy = (await open()).duplicate()
	add_child(copy)
	check_equal(copy.get_child_count(true), 1)


## Records that many clips of a sprite that moves steadily to the right.
func record(count):
	var arena = Node2D.new()
	var hero = Sprite2D.new()
	hero.name = "Hero"
	hero.texture = PlaceholderTexture2D.new()
	arena.add_child(hero)
	add_child(arena)
	var agent = probe({"on_tick": func(_agent): hero.position.x += 1}, hero)
	var recorder = TrajectoryRecorder.new()
	recorder.arena = arena
	recorder.library = LIBRARY
	recorder.clip_steps = 10
	agent.add_child(recorder)
	await until(func(): return agent.actions.size() > (count + 0.5) * recorder.clip_steps)
	arena.free()
	await until(func(): return KnackLibrary.open(LIBRARY).get_clip_count() == count)


func open(viewer = PreferenceViewer.new()):
	viewer.library = LIBRARY
	viewer.size = Vector2(800, 450)
	viewer.label_added.connect(func(label): labels.append(label))
	add_child(viewer)
	await ticks(2)
	return viewer


func prefetch():
	await get_tree().create_timer(0.3).timeout


func press(keycode, properties = {}):
	var key = InputEventKey.new()
	key.keycode = keycode
	key.pressed = true
	for property in properties:
		key.set(property, properties[property])
	get_viewport().push_input(key)


func part(viewer, part_name):
	return viewer.find_child(part_name, true, false)


func notices(viewer):
	var headings = viewer.find_children("Heading", "", true, false)
	return headings.filter(func(it): return it.is_visible_in_tree()).map(func(it): return it.text)


func stored_choices():
	return Array(KnackLibrary.open(LIBRARY).get_labels()).map(func(label): return label.choice)
