extends Node3D
## Lets the player move the goal while the episode goes on.

const Arm := preload("arm.gd")
const PICK_PIXELS := 40.0
const METRES_PER_WHEEL_STEP := 0.04

var _is_dragging := false
## How far from the camera the target is dragged.
var _depth := 0.0

@onready var _camera: Camera3D = $Camera
@onready var _markers := $Markers.get_children()
@onready var _arm: Arm = $Arena/Arm
@onready var _goal_marker: Node3D = $Arena/Goal
@onready var _target: Vector3 = _markers[0].position


func _physics_process(_delta: float) -> void:
	# Every tick, since the agent draws a goal of its own as it starts.
	_goal_marker.position = _target


func _unhandled_input(event: InputEvent) -> void:
	if event is InputEventKey and event.pressed:
		var index: int = event.physical_keycode - KEY_1
		if index >= 0 and index < _markers.size():
			_target = _markers[index].position
	elif event is InputEventMouseButton:
		_on_mouse_button(event)
	elif event is InputEventMouseMotion and _is_dragging:
		_move_within_reach(_camera.project_position(event.position, _depth))


func _on_mouse_button(event: InputEventMouseButton) -> void:
	var nearer := _target.direction_to(_camera.position) * METRES_PER_WHEEL_STEP
	if event.button_index == MOUSE_BUTTON_LEFT:
		_is_dragging = event.pressed and _pick(event.position)
	elif event.button_index == MOUSE_BUTTON_WHEEL_UP and event.pressed:
		_move_within_reach(_target - nearer)
	elif event.button_index == MOUSE_BUTTON_WHEEL_DOWN and event.pressed:
		_move_within_reach(_target + nearer)
	_depth = -_camera.to_local(_target).z


## Takes hold of the target, or brings it to a marker, if either is under [param pointer].
func _pick(pointer: Vector2) -> bool:
	var least := PICK_PIXELS
	for node: Node3D in [_goal_marker] + _markers:
		var pixels := _camera.unproject_position(node.position).distance_to(pointer)
		if pixels < least:
			least = pixels
			_target = node.position
	return least < PICK_PIXELS


func _move_within_reach(point: Vector3) -> void:
	_target = _arm.position + Arm.tip_of(Arm.pose_for(point - _arm.position))
