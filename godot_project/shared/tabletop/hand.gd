extends Node3D
## A weightless, upright hand, made of the rigid bodies below this node. It is given a velocity once
## per decision, and whatever it meets can slow or stop it.

## Where its middle can go.
@export var workspace := AABB(Vector3(-2.5, 0.25, -2.5), Vector3(5.0, 3.75, 5.0))
## The most that it moves along each axis in one decision.
@export var stride := 0.35

@onready var _body: RigidBody3D = get_child(0)


func middle() -> Vector3:
	return _body.position


func velocity() -> Vector3:
	return _body.linear_velocity


## Heads for a point [param strides] away, to be there after [param seconds].
func move(strides: Vector3, seconds: float) -> void:
	var here := middle()
	var there := (here + strides * stride).clamp(workspace.position, workspace.end)
	_set_velocity((there - here) / seconds)


## Puts it at rest at [param spot].
func place(spot: Vector3) -> void:
	_body.position = spot
	_body.linear_velocity = Vector3.ZERO


func _set_velocity(wanted: Vector3) -> void:
	_body.linear_velocity = wanted
