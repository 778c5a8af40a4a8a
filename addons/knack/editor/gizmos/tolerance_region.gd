@tool
extends RefCounted
## The offsets from a goal that count as reached: a ball, a diamond or a box, by the HerGoalEnv's
## norm, stretched by its weights.

## A multiple of 8, so that an outline has the corners of a diamond and of a box.
const SEGMENTS := 64
## An axis that is ignored has no end, and is drawn this many tolerances long.
const LONGEST_STRETCH := 100.0

var _norm: int
var _extents: Vector3


func _init(tolerance: float, norm: int, weights: PackedFloat32Array) -> void:
	_norm = norm
	_extents = Vector3.ONE * tolerance
	for axis in mini(weights.size(), 3):
		_extents[axis] /= weights[axis] if weights[axis] > 0.0 else 1.0 / LONGEST_STRETCH


## A closed line round it, in the plane of two axes.
func outline(across: Vector3, up: Vector3) -> PackedVector3Array:
	var points := PackedVector3Array()
	for index in SEGMENTS + 1:
		var angle := TAU * index / SEGMENTS
		points.append(_edge_towards(across * cos(angle) + up * sin(angle)))
	return points


## Its surface, as triangles.
func faces() -> PackedVector3Array:
	var cube := BoxMesh.new()
	cube.subdivide_width = 7
	cube.subdivide_height = 7
	cube.subdivide_depth = 7
	var points := cube.get_faces()
	for index in points.size():
		points[index] = _edge_towards(points[index])
	return points


func _edge_towards(direction: Vector3) -> Vector3:
	var gaps := direction.abs()
	var distance := gaps.length()
	if _norm == HerGoalEnv.GOAL_NORM_MANHATTAN:
		distance = gaps.x + gaps.y + gaps.z
	elif _norm == HerGoalEnv.GOAL_NORM_LARGEST:
		distance = gaps[gaps.max_axis_index()]
	return direction / distance * _extents
