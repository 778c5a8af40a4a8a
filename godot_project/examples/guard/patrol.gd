extends Node3D
## The guard's round: the children of Waypoints, in order, anticlockwise about the keep.

## Wide enough to be reached from beside either wall.
const WAYPOINT_RADIUS := 1.7

## Where a round may start, on the ground plane.
@export var start_area := Rect2(-11.0, -7.0, 22.0, 14.0)
## The part of [member start_area] that the keep takes up, with room for the guard's body.
@export var keep_area := Rect2(-8.7, -4.7, 17.4, 9.4)

var _waypoints := PackedVector3Array()
var _current := 0
var _visited := 0

@onready var _marker: Node3D = $Marker


func _ready() -> void:
	for child: Node3D in $Waypoints.get_children():
		_waypoints.append(child.position)


## Begins a round at a random spot, which it returns, heading for the next waypoint along.
func start_round() -> Vector3:
	var spot := _random_spot()
	while not _is_free(spot):
		spot = _random_spot()
	_visited = 0
	_head_for(_first_waypoint_after(spot))
	return spot


## The current waypoint, or one that many [param ahead] of it.
func waypoint(ahead := 0) -> Vector3:
	return _waypoints[(_current + ahead) % _waypoints.size()]


func advance() -> void:
	_visited += 1
	_head_for((_current + 1) % _waypoints.size())


func is_round_complete() -> bool:
	return _visited >= _waypoints.size()


func _head_for(index: int) -> void:
	_current = index
	_marker.position = waypoint()


func _random_spot() -> Vector3:
	var spot := start_area.position + start_area.size * Vector2(randf(), randf())
	return Vector3(spot.x, 0.0, spot.y)


func _is_free(spot: Vector3) -> bool:
	for point in _waypoints:
		if spot.distance_to(point) <= WAYPOINT_RADIUS:
			return false
	return not keep_area.has_point(Vector2(spot.x, spot.z))


func _first_waypoint_after(spot: Vector3) -> int:
	var turns: Array[float] = []
	for point in _waypoints:
		turns.append(fposmod(spot.signed_angle_to(point, Vector3.UP), TAU))
	return turns.find(turns.min())
