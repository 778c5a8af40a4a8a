extends Node
## The board. A cell holds 1 for X, who starts, -1 for O, or 0.

const LINES: Array[Vector3i] = [
	Vector3i(0, 1, 2),
	Vector3i(3, 4, 5),
	Vector3i(6, 7, 8),
	Vector3i(0, 3, 6),
	Vector3i(1, 4, 7),
	Vector3i(2, 5, 8),
	Vector3i(0, 4, 8),
	Vector3i(2, 4, 6),
]

## What each position is worth to the side that has just moved.
static var _values: Dictionary[PackedInt32Array, int] = {}

var cells := PackedInt32Array()


static func has_line(board: PackedInt32Array) -> bool:
	for line in LINES:
		if absi(board[line.x] + board[line.y] + board[line.z]) == 3:
			return true
	return false


## With perfect play after it: 1 for a win, 0 for a draw, and -1 for a loss.
static func value_of_move(board: PackedInt32Array, cell: int, mark: int) -> int:
	var after := board.duplicate()
	after[cell] = mark
	if after not in _values:
		var value := 1 if has_line(after) or 0 in after else 0
		for reply in 0 if has_line(after) else 9:
			if after[reply] == 0:
				value = mini(value, -value_of_move(after, reply, -mark))
		_values[after] = value
	return _values[after]


func start() -> void:
	cells = PackedInt32Array([0, 0, 0, 0, 0, 0, 0, 0, 0])
	$X/Player.request_decision()


func play(cell: int, mark: int) -> void:
	cells[cell] = mark
	if has_line(cells):
		($X if mark == 1 else $O).win()
	elif 0 in cells:
		($O/Player if mark == 1 else $X/Player).request_decision()
	else:
		$X.end_in_draw()
