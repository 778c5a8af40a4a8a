extends Node3D
## What a person sees of the guard. It is posed headless too, so that recorded clips show it.

const STRIDE_LENGTH := 2.2
const LEG_SWING := 0.7

var _stride_phase := 0.0

@onready var _head: Node3D = $Head
@onready var _left_leg: Node3D = $LeftLeg
@onready var _right_leg: Node3D = $RightLeg


func pose(distance_walked: float, head_yaw: float) -> void:
	_stride_phase += distance_walked / STRIDE_LENGTH * TAU
	var swing := sin(_stride_phase) * LEG_SWING
	_left_leg.rotation.x = swing
	_right_leg.rotation.x = -swing
	_head.rotation.y = head_yaw
