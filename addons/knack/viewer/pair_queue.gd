@tool
extends RefCounted
## The pairs to come. The next one is read from disk while the present one is watched.

var _library: KnackLibrary
var _waiting: Array[Pair] = []


func _init(library: KnackLibrary) -> void:
	_library = library


## Returns null if no pair is left.
func take() -> Pair:
	prefetch()
	return _waiting.pop_front()


func prefetch() -> void:
	if _waiting.is_empty():
		var ids := _library.next_pair()
		if not ids.is_empty():
			_waiting.append(Pair.new(_library, ids))


func put_back(pair: Pair) -> void:
	_waiting.push_front(pair)


## Drops the pair from those that wait, whichever way round it is there.
func forget(pair: Pair) -> void:
	for index in range(_waiting.size() - 1, -1, -1):
		if pair.ids[0] in _waiting[index].ids and pair.ids[1] in _waiting[index].ids:
			_waiting.remove_at(index)


func clear() -> void:
	_waiting.clear()


class Pair:
	var ids: PackedStringArray
	var clips: Array[KnackClip] = []

	func _init(library: KnackLibrary, left_and_right: PackedStringArray) -> void:
		ids = left_and_right
		for id in ids:
			clips.append(library.load_clip(id))

	func is_sound() -> bool:
		return clips[0].get_problem().is_empty() and clips[1].get_problem().is_empty()
