@tool
extends "../../viewer/pair_queue.gd"
## Only the pairs that a command is waiting for.

## So that a pair that cannot be shown comes back only after all others.
var _times_queued: Dictionary[PackedStringArray, int] = {}


func take() -> Pair:
	var requested := _library.get_requested_pairs()
	var is_wanted := func(pair: Pair) -> bool:
		return pair.ids in requested or _swapped(pair.ids) in requested
	_waiting = _waiting.filter(is_wanted)
	return super()


func prefetch() -> void:
	var requested := _library.get_requested_pairs()
	if requested.is_empty() or not _waiting.is_empty():
		return
	var next := requested[0]
	for ids in requested:
		if _times_queued.get(ids, 0) < _times_queued.get(next, 0):
			next = ids
	_times_queued[next] = _times_queued.get(next, 0) + 1
	_waiting.append(Pair.new(_library, next if randf() < 0.5 else _swapped(next)))


func _swapped(ids: PackedStringArray) -> PackedStringArray:
	return [ids[1], ids[0]]
