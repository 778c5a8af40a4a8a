extends RefCounted
## The geometry of an arm with two equal links on a turret. A pose is three angles: the turret's
## yaw, the shoulder's lean from upright, and the elbow's bend. Points start at the shoulder.


static func upper_arm_basis(pose: Vector3) -> Basis:
	return Basis.from_euler(Vector3(pose.y, pose.x, 0.0))


static func forearm_basis(pose: Vector3) -> Basis:
	return Basis.from_euler(Vector3(pose.y + pose.z, pose.x, 0.0))


static func tip_of(pose: Vector3, link_length: float) -> Vector3:
	return (upper_arm_basis(pose).y + forearm_basis(pose).y) * link_length


## The pose, elbow up, that brings the tip nearest to [param point].
static func pose_for(point: Vector3, link_length: float) -> Vector3:
	var half_bend := acos(minf(point.length() / (2.0 * link_length), 1.0))
	return Vector3(atan2(point.x, point.z), point.angle_to(Vector3.UP) - half_bend, 2.0 * half_bend)


## Moves the three parts, which are siblings, into [param pose]. The turret is at the shoulder.
static func arrange(
	turret: Node3D, upper_arm: Node3D, forearm: Node3D, pose: Vector3, link_length: float
) -> void:
	turret.basis = Basis(Vector3.UP, pose.x)
	upper_arm.transform = Transform3D(upper_arm_basis(pose), turret.position)
	var elbow := turret.position + upper_arm.basis.y * link_length
	forearm.transform = Transform3D(forearm_basis(pose), elbow)
