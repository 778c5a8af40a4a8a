extends Node2D
## Grows berries on the ground tiles that have no obstacle.

const BERRY_SCENE := preload("berry.tscn")
const BERRY_COUNT := 4

var _free_spots: Array[Vector2] = []
var _berries: Array[Node2D] = []

@onready var _ground: TileMapLayer = $Ground
@onready var _obstacles: TileMapLayer = $Obstacles


func _ready() -> void:
	for cell in _ground.get_used_cells():
		if _obstacles.get_cell_tile_data(cell) == null:
			_free_spots.append(_ground.map_to_local(cell))


## Replaces the berries with a new crop, and returns a random spot that is still empty.
func regrow() -> Vector2:
	for berry in _berries:
		berry.queue_free()
	_berries.clear()

	_free_spots.shuffle()
	for index in BERRY_COUNT:
		var berry: Node2D = BERRY_SCENE.instantiate()
		berry.position = _free_spots[index]
		$Berries.add_child(berry)
		_berries.append(berry)
	return _free_spots[BERRY_COUNT]


func berries_left() -> int:
	return _berries.size()


## Zero when no berry is left.
func offset_to_nearest_berry(point: Vector2) -> Vector2:
	var berry := _nearest_berry(point)
	return berry.position - point if berry else Vector2.ZERO


func remove_nearest_berry(point: Vector2) -> void:
	var berry := _nearest_berry(point)
	_berries.erase(berry)
	berry.queue_free()


func _nearest_berry(point: Vector2) -> Node2D:
	var nearest: Node2D = null
	var nearest_distance := INF
	for berry in _berries:
		var distance := point.distance_squared_to(berry.position)
		if distance < nearest_distance:
			nearest = berry
			nearest_distance = distance
	return nearest
