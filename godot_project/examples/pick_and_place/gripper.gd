extends "res://shared/tabletop/hand.gd"
## Two fingers, joined by a motor that slides them together. They hold things by friction alone.

const FINGER_THICKNESS := 0.2
const WIDEST_GAP := 1.0
const GAP_SPEED := 8.0

@onready var _left: RigidBody3D = $LeftFinger
@onready var _right: RigidBody3D = $RightFinger
@onready var _motor: Generic6DOFJoint3D = $Motor


func middle() -> Vector3:
	return (_left.position + _right.position) / 2.0


func velocity() -> Vector3:
	return (_left.linear_velocity + _right.linear_velocity) / 2.0


func gap() -> float:
	return _right.position.x - _left.position.x - FINGER_THICKNESS


func gap_velocity() -> float:
	return _right.linear_velocity.x - _left.linear_velocity.x


## From -1, closing at full speed, to 1, opening.
func drive_fingers(input: float) -> void:
	_motor.set_param_x(Generic6DOFJoint3D.PARAM_LINEAR_MOTOR_TARGET_VELOCITY, input * GAP_SPEED)


## Puts it at rest at [param spot], wide open.
func place(spot: Vector3) -> void:
	var half_span := Vector3.RIGHT * (WIDEST_GAP + FINGER_THICKNESS) / 2.0
	_left.position = spot - half_span
	_right.position = spot + half_span
	_left.linear_velocity = Vector3.ZERO
	_right.linear_velocity = Vector3.ZERO
	drive_fingers(0.0)


func _set_velocity(wanted: Vector3) -> void:
	var change := wanted - velocity()
	_left.linear_velocity += change
	_right.linear_velocity += change
