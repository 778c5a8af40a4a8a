@tool
extends Node3D
## The arm that seems to carry the hand. It only follows, and has no part in the physics.

const Audience := preload("../audience.gd")
const Kinematics := preload("../robot/kinematics.gd")
const LINK_LENGTH := 4.6
const WRIST_ABOVE_HAND := Vector3(0.0, 1.9, 0.0)

## The wrist stays above the middle of this node's children.
@export var hand: Node3D


func _ready() -> void:
	set_process(hand != null and Audience.is_present())


func _process(_delta: float) -> void:
	var middle := Vector3.ZERO
	var bodies := hand.find_children("*", "RigidBody3D", false)
	for body: Node3D in bodies:
		middle += to_local(body.global_position) / bodies.size()
	$Wrist.position = middle + WRIST_ABOVE_HAND
	var pose := Kinematics.pose_for($Wrist.position - $Turret.position, LINK_LENGTH)
	Kinematics.arrange($Turret, $UpperArm, $Forearm, pose, LINK_LENGTH)
	$Wrist/Knuckle.rotation.y = pose.x
