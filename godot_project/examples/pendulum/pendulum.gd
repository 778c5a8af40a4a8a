extends Node2D
## A rod on a motor, in SI units. The state is plain floats, since a Vector2 has 32 bits.

const TorqueArrows := preload("torque_arrows.gd")
const GRAVITY := 10.0
const MASS := 1.0
const LENGTH := 1.0
const MAX_TORQUE := 2.0
const MAX_SPEED := 8.0
const TIME_STEP := 0.05

## Zero is upright, and positive is anticlockwise.
var angle := 0.0
var angular_speed := 0.0

@onready var _rod: Node2D = $Rod
@onready var _torque_arrows: TorqueArrows = $TorqueArrows


func restart() -> void:
	angle = randf_range(-PI, PI)
	angular_speed = randf_range(-1.0, 1.0)
	_show_state(0.0)


## Takes one semi-implicit Euler step.
func advance(torque: float) -> void:
	var from_gravity := 3.0 * GRAVITY / (2.0 * LENGTH) * sin(angle)
	var from_motor := 3.0 / (MASS * LENGTH ** 2) * torque
	angular_speed += (from_gravity + from_motor) * TIME_STEP
	angular_speed = clampf(angular_speed, -MAX_SPEED, MAX_SPEED)
	angle += angular_speed * TIME_STEP
	_show_state(torque)


func _show_state(torque: float) -> void:
	_rod.rotation = -angle
	_torque_arrows.show_effort(torque / MAX_TORQUE)
