@tool
extends RefCounted
## Finds the limbs that a `KnackJoints` would move.


## Empty unless motors can turn some.
static func of(torso: Node) -> Array[Node]:
	if torso is not PhysicsBody3D or torso.get_parent() == null:
		return []
	var joints := torso.get_parent().find_children("*", "Joint3D", true, false)
	var reached: Array[Node] = [torso]
	var has_motor := false
	# The list grows as the loop goes.
	for body in reached:
		for joint: Joint3D in joints:
			var ends := [joint.get_node_or_null(joint.node_a), joint.get_node_or_null(joint.node_b)]
			var other: Node = ends[1 - ends.find(body)] if body in ends else null
			if other is RigidBody3D and other not in reached:
				reached.append(other)
				has_motor = has_motor or joint is HingeJoint3D or joint is Generic6DOFJoint3D
	return reached.slice(1, reached.size() if has_motor else 1)
