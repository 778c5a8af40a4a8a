extends RefCounted
## Draws places on a town's roads. The town has cliffs and tunnels, so distances go by road.

## One point for each triangle of the roads, joined to those that it touches.
var _map := AStar3D.new()
var _areas: PackedFloat32Array


func _init(road: MeshInstance3D) -> void:
	var corners := road.global_transform * road.mesh.get_faces()
	var at_corner: Dictionary[Vector3i, Array] = {}
	for first in range(0, corners.size(), 3):
		var id := _areas.size()
		var triangle := corners.slice(first, first + 3)
		_map.add_point(id, (triangle[0] + triangle[1] + triangle[2]) / 3.0)
		_areas.append(absf((triangle[1] - triangle[0]).cross(triangle[2] - triangle[0]).y))
		for corner in triangle:
			var neighbours: Array = at_corner.get_or_add(Vector3i((corner * 10.0).round()), [])
			for other: int in neighbours:
				_map.connect_points(id, other)
			neighbours.append(id)


## A start and a goal at least `nearest` apart, and at most `furthest` by road. `has_room` takes a
## place.
func draw_trip(nearest: float, furthest: float, has_room: Callable) -> Array[Vector3]:
	var generator := RandomNumberGenerator.new()
	generator.seed = randi()
	var way: PackedVector3Array = []
	while (
		way.is_empty()
		or way[0].distance_to(way[-1]) < nearest
		or _length(way) > furthest
		or not (has_room.call(way[0]) and has_room.call(way[-1]))
	):
		way = _map.get_point_path(generator.rand_weighted(_areas), generator.rand_weighted(_areas))
	return [way[0], way[-1]]


static func _length(way: PackedVector3Array) -> float:
	var length := 0.0
	for index in range(1, way.size()):
		length += way[index - 1].distance_to(way[index])
	return length
