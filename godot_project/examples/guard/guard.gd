extends CharacterBody3D
## The guard's body. It follows three inputs in [-1, 1] and does not know who sets them.

const Figure := preload("figure.gd")
const MAX_SPEED := 3.4
const MAX_BACKWARD_SPEED := 1.0
const ACCELERATION := 10.0
const MAX_TURN_RATE := 3.0
const TURN_ACCELERATION := 24.0
const MAX_HEAD_YAW := deg_to_rad(80.0)
const HEAD_TURN_RATE := 5.0
const RAY_DEGREES: Array[float] = [-135.0, -90.0, -50.0, -20.0, 0.0, 20.0, 50.0, 90.0, 135.0]
const RAY_LENGTH := 6.0

## Positive walks forward.
var walk_input := 0.0
## Positive turns left.
var turn_input := 0.0
## The head's target yaw; positive looks left.
var look_input := 0.0

var speed := 0.0
var turn_rate := 0.0
var head_yaw := 0.0

@onready var _figure: Figure = $Figure
@onready var _wall_ray: RayCast3D = $WallRay


func _physics_process(delta: float) -> void:
	var top_speed := MAX_SPEED if walk_input > 0.0 else MAX_BACKWARD_SPEED
	speed = move_toward(speed, walk_input * top_speed, ACCELERATION * delta)
	turn_rate = move_toward(turn_rate, turn_input * MAX_TURN_RATE, TURN_ACCELERATION * delta)
	head_yaw = move_toward(head_yaw, look_input * MAX_HEAD_YAW, HEAD_TURN_RATE * delta)

	rotation.y = wrapf(rotation.y + turn_rate * delta, -PI, PI)
	velocity = -global_basis.z * speed
	move_and_slide()
	_figure.pose(speed * delta, head_yaw)


## Stands him still at [param spot], with no input held.
func place(spot: Vector3, heading: float) -> void:
	position = spot
	rotation.y = heading
	walk_input = 0.0
	turn_input = 0.0
	look_input = 0.0
	speed = 0.0
	turn_rate = 0.0
	head_yaw = 0.0


## Where a point of the arena lies from him, as (right, ahead).
func offset_to(point: Vector3) -> Vector2:
	var offset := (point - position) * basis
	return Vector2(offset.x, -offset.z)


## How he really moves once walls have had their say, as (right, ahead).
func local_velocity() -> Vector2:
	var local := get_real_velocity() * global_basis
	return Vector2(local.x, -local.z)


## The free distance along each ray, from right to left, as a share of [constant RAY_LENGTH].
func sense_walls() -> PackedFloat32Array:
	# One disabled ray, cast on demand: enabled ones would cast on the ticks between decisions too.
	var distances := PackedFloat32Array()
	var origin := _wall_ray.global_position
	for degrees in RAY_DEGREES:
		var direction := Vector3.FORWARD.rotated(Vector3.UP, deg_to_rad(degrees))
		_wall_ray.target_position = direction * RAY_LENGTH
		_wall_ray.force_raycast_update()
		if _wall_ray.is_colliding():
			distances.append(origin.distance_to(_wall_ray.get_collision_point()) / RAY_LENGTH)
		else:
			distances.append(1.0)
	return distances
