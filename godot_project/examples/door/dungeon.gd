extends Node2D
## A grid of rooms, with a chest behind a door that a far-off switch opens.

var explorer_cell := Vector2i.ZERO
var is_door_open := false

var _grid := AStarGrid2D.new()

@onready var _walls: TileMapLayer = $Walls
@onready var _explorer: Sprite2D = $Explorer
@onready var _switch: Sprite2D = $Switch
@onready var _door: Sprite2D = $Door
@onready var _start_cell := _walls.local_to_map(_explorer.position)
@onready var _switch_cell := _walls.local_to_map(_switch.position)
@onready var _door_cell := _walls.local_to_map(_door.position)
@onready var _chest_cell := _walls.local_to_map($Chest.position)


func _ready() -> void:
	_grid.region = _walls.get_used_rect()
	_grid.diagonal_mode = AStarGrid2D.DIAGONAL_MODE_NEVER
	_grid.update()
	for cell in _walls.get_used_cells():
		_grid.set_point_solid(cell)


func restart() -> void:
	_set_door_open(false)
	_enter(_start_cell)


func walk(direction: Vector2i) -> void:
	if not _grid.is_point_solid(explorer_cell + direction):
		_enter(explorer_cell + direction)


func is_chest_found() -> bool:
	return explorer_cell == _chest_cell


## The next step on the shortest way to the switch, and from there to the chest.
func best_direction() -> Vector2i:
	var path := _grid.get_id_path(explorer_cell, _chest_cell if is_door_open else _switch_cell)
	return path[1] - explorer_cell


func _enter(cell: Vector2i) -> void:
	explorer_cell = cell
	_explorer.position = _walls.map_to_local(cell)
	if cell == _switch_cell:
		_set_door_open(true)


func _set_door_open(is_open: bool) -> void:
	is_door_open = is_open
	_grid.set_point_solid(_door_cell, not is_open)
	_door.frame = int(is_open)
	_switch.frame = int(is_open)
