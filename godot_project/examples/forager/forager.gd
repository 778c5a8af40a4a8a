extends CharacterBody2D
## The forager's body. It follows two inputs and does not know who sets them.

const WalkCycle := preload("walk_cycle.gd")
const WALK_SPEED := 55.0
const SPRINT_SPEED := 105.0
const ACCELERATION := 600.0
const SPRINT_SECONDS := 1.5
const RECOVERY_SECONDS := 4.0
const STAMINA_TO_SPRINT := 0.1
const REACH := 10.0
const RAY_COUNT := 8
const RAY_LENGTH := 40.0

var move_input := Vector2.ZERO
var sprint_input := false
## From 0 (spent) to 1 (rested).
var stamina := 1.0

@onready var _sprite: WalkCycle = $Sprite
@onready var _stamina_fill: Node2D = $StaminaBar/Fill
@onready var _obstacle_ray: RayCast2D = $ObstacleRay


func _physics_process(delta: float) -> void:
	var is_sprinting := sprint_input and stamina > 0.0
	var stamina_rate := -1.0 / SPRINT_SECONDS if is_sprinting else 1.0 / RECOVERY_SECONDS
	stamina = clampf(stamina + stamina_rate * delta, 0.0, 1.0)

	var top_speed := SPRINT_SPEED if is_sprinting else WALK_SPEED
	velocity = velocity.move_toward(move_input.limit_length() * top_speed, ACCELERATION * delta)
	move_and_slide()
	_sprite.walk(get_position_delta())
	_stamina_fill.scale.x = stamina


## Stands the forager at [param spot], rested and with no input held.
func place(spot: Vector2) -> void:
	position = spot
	velocity = Vector2.ZERO
	move_input = Vector2.ZERO
	sprint_input = false
	stamina = 1.0


func has_stamina() -> bool:
	return stamina >= STAMINA_TO_SPRINT


## The free distance along each ray, clockwise from east, as a share of [constant RAY_LENGTH].
func sense_obstacles() -> PackedFloat32Array:
	# One disabled ray, cast on demand: enabled ones would cast on the ticks between decisions too.
	var distances := PackedFloat32Array()
	for index in RAY_COUNT:
		_obstacle_ray.target_position = Vector2.from_angle(TAU * index / RAY_COUNT) * RAY_LENGTH
		_obstacle_ray.force_raycast_update()
		if _obstacle_ray.is_colliding():
			distances.append(to_local(_obstacle_ray.get_collision_point()).length() / RAY_LENGTH)
		else:
			distances.append(1.0)
	return distances
