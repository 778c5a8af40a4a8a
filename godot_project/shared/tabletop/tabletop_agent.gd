extends RLAgent
## A hand that must bring an object on a table to a goal, after the Fetch tasks of Plappert et al.
## (2018). The HerGoalEnv below this node pays the only reward.
##
## Jolt lets bodies overlap by 0.02 units, so these scenes are built ten times life size: a unit is
## 10 cm, for the tolerance and for gravity too. The table's top is at height 0.

const Hand := preload("hand.gd")
## The hand starts at least this far to the side of the object.
const HAND_CLEARANCE := 1.0
## At the curriculum's easiest, the goal lies between this far off and twice as far.
const EASIEST_DISTANCE := 0.6
const HEAD_START_DISTANCE := 0.6

## The object starts up to this far from the arena's middle, along both level axes.
@export var object_spread := 1.5
## Likewise the goal, from where its marker stands in the scene.
@export var goal_spread := 1.5

@onready var hand: Hand = %Hand
@onready var object: RigidBody3D = %Object
@onready var goal_marker: Node3D = %Goal
@onready var tolerance: float = $HerGoalEnv.tolerance
@onready var decision_seconds := float(decision_period) / Engine.physics_ticks_per_second
@onready var _hand_home := hand.middle()
@onready var _object_home := object.position
@onready var _goal_home := goal_marker.position


func _action_space() -> Dictionary:
	return {"move": continuous(3)}


func _observe() -> Dictionary:
	var hand_position := hand.middle()
	var hand_velocity := hand.velocity()
	return {
		"hand_position": hand_position,
		"hand_velocity": hand_velocity,
		"object_position": object.position,
		"object_from_hand": object.position - hand_position,
		"object_rotation": object.rotation,
		"object_velocity": object.linear_velocity - hand_velocity,
		"object_spin": object.angular_velocity,
	}


func _act(action: Dictionary) -> void:
	var move: PackedFloat32Array = action.move
	hand.move(Vector3(move[0], move[1], move[2]), decision_seconds)


## Below full difficulty the goal is nearer, and the hand often starts right at the object.
func _reset() -> void:
	var start := _draw_start()
	var goal := _draw_goal()
	while start.distance_to(goal) <= tolerance:
		goal = _draw_goal()
	var difficulty := get_curriculum_difficulty()

	object.transform = Transform3D(Basis.IDENTITY, start)
	object.linear_velocity = Vector3.ZERO
	object.angular_velocity = Vector3.ZERO
	var easiest_goal := start.move_toward(goal, randf_range(1.0, 2.0) * EASIEST_DISTANCE)
	goal_marker.position = easiest_goal.lerp(goal, difficulty)
	hand.place(_head_start(start) if randf() > difficulty else _hand_home)


## The move that brings the hand straight towards [param spot], for the scripted controllers.
func move_towards(spot: Vector3) -> PackedFloat32Array:
	var strides := (spot - hand.middle()) / hand.stride
	strides /= maxf(1.0, absf(strides[strides.abs().max_axis_index()]))
	return PackedFloat32Array([strides.x, strides.y, strides.z])


## The move that brings the hand to [param spot] beside the object, hopping over it if need be.
func move_around_object(spot: Vector3) -> PackedFloat32Array:
	var here := hand.middle()
	var centre := object.position
	var level := Vector3(here.x, spot.y, here.z)
	var passing := Geometry3D.get_closest_point_to_segment(centre, level, spot).distance_to(centre)
	if passing > spot.distance_to(centre) - 0.08:
		return move_towards(spot)
	var clear_height := centre.y + 0.6
	var is_hemmed_in := here.y < clear_height - 0.1 and level.distance_to(centre) < 0.9
	var next := here if is_hemmed_in else spot
	return move_towards(Vector3(next.x, clear_height, next.z))


## It takes no notice of the goal, or the hand's position would give the goal away.
func _head_start(start: Vector3) -> Vector3:
	return _beside(start, randf() * TAU)


func _beside(start: Vector3, angle: float) -> Vector3:
	var spot := start + Vector3.LEFT.rotated(Vector3.UP, angle) * HEAD_START_DISTANCE
	return spot.clamp(hand.workspace.position, hand.workspace.end)


func _draw_start() -> Vector3:
	var start := _scatter(_object_home, object_spread)
	while (start - _hand_home).slide(Vector3.UP).length() < HAND_CLEARANCE:
		start = _scatter(_object_home, object_spread)
	return start


func _draw_goal() -> Vector3:
	return _scatter(_goal_home, goal_spread)


func _scatter(centre: Vector3, spread: float) -> Vector3:
	return centre + Vector3(randf_range(-spread, spread), 0.0, randf_range(-spread, spread))
