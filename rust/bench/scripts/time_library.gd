extends SceneTree
## Times what a viewer does with the library named on the command line, short of drawing.

const PAIRS := 50

var _library: KnackLibrary
var _replays: Array[KnackReplay] = []


func _initialize() -> void:
	for _side in 2:
		var viewport := SubViewport.new()
		viewport.own_world_3d = true
		_replays.append(KnackReplay.new())
		viewport.add_child(_replays[-1])
		root.add_child(viewport)
	await process_frame

	var started := Time.get_ticks_usec()
	_library = KnackLibrary.open(OS.get_cmdline_user_args()[0])
	var problems := _library.get_problems()
	var labels: int = _library.get_statistics().labels
	var pair := _show_next_pair()
	var open_ms := (Time.get_ticks_usec() - started) / 1000.0

	var times: Array[float] = []
	for _pair in PAIRS:
		started = Time.get_ticks_usec()
		var label := _library.add_label(pair[0], pair[1], "skip")
		if label.has("error"):
			problems.append(label.error)
		_library.refresh()
		_library.get_statistics()
		pair = _show_next_pair()
		times.append((Time.get_ticks_usec() - started) / 1000.0)
	times.sort()
	var result := {"clips": _library.get_clip_count(), "labels": labels, "open_ms": open_ms}
	result.merge({"median_pair_ms": times[PAIRS >> 1], "worst_pair_ms": times[-1]})
	print(JSON.stringify(result))
	if not problems.is_empty() or _replays[0].get_duration() == 0.0:
		printerr("The library has problems, or showed nothing: ", problems)
		quit(1)
	else:
		quit()


func _show_next_pair() -> PackedStringArray:
	var pair := _library.next_pair()
	for side in 2:
		_replays[side].load_clip(_library.load_clip(pair[side]))
		_replays[side].seek(0.0)
	return pair
