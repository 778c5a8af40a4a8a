extends RLAgent
## Sees which cells are its own and which its rival's. Its script draws among the perfect moves.

const Board := preload("tic_tac_toe.gd")

@onready var board: Board = owner
@onready var mark := 1 if get_parent().name == "X" else -1


func _action_space() -> Dictionary:
	return {"cell": discrete(9)}


func _observe() -> Array:
	var seen := []
	for cell in board.cells:
		seen.append_array([cell == mark, cell == -mark])
	return seen


func _action_mask() -> Dictionary:
	return {"cell": Array(board.cells).map(func(cell: int) -> bool: return cell == 0)}


func _act(action: Dictionary) -> void:
	board.play(action.cell, mark)


func _reset() -> void:
	if mark == 1:
		board.start()


func _manual_action() -> Dictionary:
	var by_value: Array[Array] = [[], [], []]
	for cell in 9:
		if board.cells[cell] == 0:
			by_value[1 - Board.value_of_move(board.cells, cell, mark)].append(cell)
	var best: Array = by_value.filter(func(cells: Array) -> bool: return not cells.is_empty())[0]
	return {"cell": best.pick_random()}
