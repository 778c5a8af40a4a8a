extends RLAgent
## Brings the arm's tip to the goal. There is no reward here, and no code for the goal: the
## HerGoalEnv below this node has the tip and the marker picked in the inspector.

const Arm := preload("arm.gd")
## The scripted controller goes at full speed until a joint is this many radians from its aim.
const SLOWING_ANGLE := 0.15

@onready var arm: Arm = %Arm
@onready var goal_marker: Node3D = %Goal
@onready var tolerance: float = $HerGoalEnv.tolerance


func _action_space() -> Dictionary:
	return {"joints": continuous(3)}


func _observe() -> Dictionary:
	return {"angles": arm.pose(), "speeds": arm.joint_speeds()}


func _act(action: Dictionary) -> void:
	arm.drive(Vector3(action.joints[0], action.joints[1], action.joints[2]))


func _reset() -> void:
	var start := Arm.random_pose()
	var goal := Arm.tip_of(Arm.random_pose())
	while goal.distance_to(Arm.tip_of(start)) <= tolerance:
		goal = Arm.tip_of(Arm.random_pose())
	arm.place(start)
	goal_marker.position = arm.position + goal


## A scripted controller, by inverse kinematics.
func _manual_action() -> Dictionary:
	var error := Arm.pose_for(goal_marker.position - arm.position) - arm.pose()
	var inputs := (error / SLOWING_ANGLE).clampf(-1.0, 1.0)
	return {"joints": PackedFloat32Array([inputs.x, inputs.y, inputs.z])}
