extends Node3D
## Puts the van of Truck Town on flat ground or on the town's roads, with a goal 10 to 30 m away.

const Roads := preload("roads.gd")
const NEAREST := 10.0
const FURTHEST := 30.0

@export var is_in_town := false
@export var has_rays := false

var _roads: Roads
var _lowest := 0.0

@onready var _van: VehicleBody3D = $CarBase/Body
@onready var _spread: KnackParameter = $CarBase/Body/Agent/Spread


func _enter_tree() -> void:
	# The van's script wants the town's gauges.
	$CarBase/Body.turbometer = $Turbometer
	$CarBase/Body.turbo_animator = $TurboAnimator
	if not has_rays:
		$CarBase/Body/Agent/Rays.free()
		$CarBase/Body/Agent/Edges.free()


func _ready() -> void:
	if is_in_town:
		$Ground.free()
		_add_town()


func has_crashed() -> bool:
	return _van.global_basis.y.y < 0.2 or _van.global_position.y < _lowest - 3.0


func place() -> void:
	var start := Vector3(randf_range(-1, 1), 0, randf_range(-1, 1)) * _spread.value
	var goal := (
		start + Vector3(randf_range(NEAREST, FURTHEST), 0, 0).rotated(Vector3.UP, randf() * TAU)
	)
	if is_in_town:
		var trip := _roads.draw_trip(NEAREST, FURTHEST, _has_room)
		start = trip[0]
		goal = trip[1]
	_van.global_transform = Transform3D(Basis(Vector3.UP, randf() * TAU), start + Vector3.UP * 0.4)
	_van.linear_velocity = Vector3.ZERO
	_van.angular_velocity = Vector3.ZERO
	_van.steering = 0.0
	$Goal.global_position = goal
	_lowest = minf(start.y, goal.y)


## Its ground, houses, trees and lamps, without its menus and sounds.
func _add_town() -> void:
	var town: Node = load("res://town/town_scene.tscn").instantiate()
	for part: Node in [town.get_node("TownModel"), town.get_node("Lamps")]:
		town.remove_child(part)
		part.owner = null
		add_child(part)
	town.free()
	_roads = Roads.new($TownModel/Terrain/RoadMesh)


## Some of the road lies under houses, or too near a wall to put a van there.
func _has_room(spot: Vector3) -> bool:
	var query := PhysicsShapeQueryParameters3D.new()
	query.shape = SphereShape3D.new()
	query.shape.radius = 1.5
	query.transform.origin = spot + Vector3.UP * 1.8
	query.exclude = [_van.get_rid()]
	var space := get_world_3d().direct_space_state
	var from_sky := PhysicsRayQueryParameters3D.create(
		spot + Vector3.UP * 50.0, spot + Vector3.UP, -1, query.exclude
	)
	return space.intersect_shape(query, 1).is_empty() and space.intersect_ray(from_sky).is_empty()
