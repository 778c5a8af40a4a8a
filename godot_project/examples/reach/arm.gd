extends Node3D
## Three rigid bodies on motorised hinges, one metre from shoulder to tip. Points are relative to
## this node, which stands at the shoulder.

const Kinematics := preload("res://shared/robot/kinematics.gd")
const LINK_LENGTH := 0.5
## In radians a second.
const MAX_JOINT_SPEED := 1.5
## Starts and goals come from between these poses. The hinges' own limits are a little wider.
const LEAST_POSE := Vector3(-90.0, -10.0, 20.0) * PI / 180.0
const GREATEST_POSE := Vector3(90.0, 70.0, 120.0) * PI / 180.0

@onready var _turret: RigidBody3D = $Turret
@onready var _upper_arm: RigidBody3D = $UpperArm
@onready var _forearm: RigidBody3D = $Forearm
@onready var _hinges: Array[HingeJoint3D] = [$Waist, $Shoulder, $Elbow]


static func random_pose() -> Vector3:
	return LEAST_POSE + Vector3(randf(), randf(), randf()) * (GREATEST_POSE - LEAST_POSE)


static func tip_of(angles: Vector3) -> Vector3:
	return Kinematics.tip_of(angles, LINK_LENGTH)


## The pose within the working range that is closest to putting the tip at [param point].
static func pose_for(point: Vector3) -> Vector3:
	return Kinematics.pose_for(point, LINK_LENGTH).clamp(LEAST_POSE, GREATEST_POSE)


func pose() -> Vector3:
	var axle := _turret.basis.x
	var upper := _upper_arm.basis.y
	var lean := Vector3.UP.signed_angle_to(upper, axle)
	return Vector3(_turret.rotation.y, lean, upper.signed_angle_to(_forearm.basis.y, axle))


func joint_speeds() -> Vector3:
	var axle := _turret.global_basis.x
	var lean := _upper_arm.angular_velocity.dot(axle)
	return Vector3(_turret.angular_velocity.y, lean, _forearm.angular_velocity.dot(axle) - lean)


## Sets each motor's speed, from -1 to 1.
func drive(inputs: Vector3) -> void:
	for joint in 3:
		# A hinge counts clockwise.
		var speed := -inputs[joint] * MAX_JOINT_SPEED
		_hinges[joint].set_param(HingeJoint3D.PARAM_MOTOR_TARGET_VELOCITY, speed)


## Puts it at rest in the pose [param angles].
func place(angles: Vector3) -> void:
	Kinematics.arrange(_turret, _upper_arm, _forearm, angles, LINK_LENGTH)
	for body: RigidBody3D in [_turret, _upper_arm, _forearm]:
		body.linear_velocity = Vector3.ZERO
		body.angular_velocity = Vector3.ZERO
	drive(Vector3.ZERO)
