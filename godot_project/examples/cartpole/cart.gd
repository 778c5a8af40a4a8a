extends Node2D
## A cart with a hinged pole, in SI units. The state is plain floats, since a Vector2 has 32 bits.

const GRAVITY := 9.8
const CART_MASS := 1.0
const POLE_MASS := 0.1
const TOTAL_MASS := CART_MASS + POLE_MASS
const POLE_HALF_LENGTH := 0.5
const PUSH_FORCE := 10.0
const TIME_STEP := 0.02
const TRACK_LIMIT := 2.4
const ANGLE_LIMIT := 12.0 * TAU / 360.0
const START_SPREAD := 0.05
const PIXELS_PER_METRE := 100.0

var track_position := 0.0
var speed := 0.0
## Zero is upright, and positive leans right.
var pole_angle := 0.0
var pole_angular_speed := 0.0

@onready var _pole: Node2D = $Pole


func restart() -> void:
	track_position = randf_range(-START_SPREAD, START_SPREAD)
	speed = randf_range(-START_SPREAD, START_SPREAD)
	pole_angle = randf_range(-START_SPREAD, START_SPREAD)
	pole_angular_speed = randf_range(-START_SPREAD, START_SPREAD)
	_show_state()


## Takes one Euler step under a push to the left (-1) or the right (1).
func advance(direction: float) -> void:
	var sine := sin(pole_angle)
	var cosine := cos(pole_angle)
	var swing_force := POLE_MASS * POLE_HALF_LENGTH * pole_angular_speed ** 2 * sine
	var drive := (direction * PUSH_FORCE + swing_force) / TOTAL_MASS
	var effective_length := POLE_HALF_LENGTH * (4.0 / 3.0 - POLE_MASS * cosine ** 2 / TOTAL_MASS)
	var angular_acceleration := (GRAVITY * sine - drive * cosine) / effective_length
	var recoil := POLE_MASS * POLE_HALF_LENGTH * angular_acceleration * cosine / TOTAL_MASS

	track_position += speed * TIME_STEP
	speed += (drive - recoil) * TIME_STEP
	pole_angle += pole_angular_speed * TIME_STEP
	pole_angular_speed += angular_acceleration * TIME_STEP
	_show_state()


func has_failed() -> bool:
	return absf(track_position) > TRACK_LIMIT or absf(pole_angle) > ANGLE_LIMIT


func _show_state() -> void:
	position.x = track_position * PIXELS_PER_METRE
	_pole.rotation = pole_angle
