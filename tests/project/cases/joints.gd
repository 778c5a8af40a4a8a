extends "res://support/case.gd"
## Runs in both physics engines.

const Events = preload("res://addons/knack/editor/setup/events.gd")
const Plan = preload("res://addons/knack/editor/setup/plan.gd")


func body(parent, type, place, size = Vector3(0.1, 0.4, 0.1)):
	var node = type.new()
	var shape = BoxShape3D.new()
	shape.size = size
	node.shape_owner_add_shape(node.create_shape_owner(node), shape)
	node.position = place
	node.collision_layer = 2
	parent.add_child(node, true)
	return node


func join(type, first, second, place, properties):
	var joint = type.new()
	joint.position = place
	for key in properties:
		joint.set(key, properties[key])
	first.get_parent().add_child(joint)
	joint.node_a = joint.get_path_to(first)
	joint.node_b = joint.get_path_to(second)
	return joint


func hinge(first, second, place, lower, upper):
	var limits = {"angular_limit/enable": true}
	limits.merge({"angular_limit/lower": lower, "angular_limit/upper": upper})
	return join(HingeJoint3D, first, second, place, limits)


## A body on four straight legs, under a node of its own.
func table(parent = self):
	var creature = Node3D.new()
	parent.add_child(creature)
	var torso = body(creature, RigidBody3D, Vector3(0, 0.41, 0), Vector3(0.8, 0.1, 0.6))
	torso.mass = 20.0
	for corner in [Vector3(1, 0, 1), Vector3(1, 0, -1), Vector3(-1, 0, 1), Vector3(-1, 0, -1)]:
		var leg = body(creature, RigidBody3D, 0.3 * corner + Vector3(0, 0.21, 0))
		hinge(torso, leg, 0.3 * corner + Vector3(0, 0.41, 0), -0.6, 0.6)
	return torso


func add_ground():
	body(self, StaticBody3D, Vector3(0, -0.5, 0), Vector3(50, 1, 50)).collision_layer = 1


## An agent that always does what its `action` holds.
func drive(torso, action, more = []):
	var script = GDScript.new()
	script.source_code = (
		"extends RLAgent\nvar action\nfunc _manual_action():\n"
		+ '\treturn {"joints": PackedFloat32Array(action)}\n'
	)
	script.reload()
	var agent = script.new()
	agent.action = action
	agent.control_mode = RLAgent.CONTROL_MANUAL
	var joints = KnackJoints.new()
	joints.name = "Joints"
	for node in [joints] + more:
		agent.add_child(node)
	torso.add_child(agent)
	return joints


func check_near(actual, expected, margin = 0.03):
	check(absf(actual - expected) < margin, "%s is not %s" % [actual, expected])


func test_each_kind_of_axis_goes_where_the_action_says():
	var base = body(self, StaticBody3D, Vector3(0, 2, 0))
	var arms = [0, 1, 2].map(func(at): return body(self, RigidBody3D, Vector3(at, 1.8, 0)))
	hinge(base, arms[0], Vector3(0, 2, 0), -0.4, 1.0)
	var limits = {"angular_limit_x/lower_angle": -0.8, "angular_limit_x/upper_angle": 0.2}
	limits.merge({"angular_limit_z/lower_angle": -0.2, "angular_limit_z/upper_angle": 0.4})
	join(Generic6DOFJoint3D, base, arms[1], Vector3(1, 2, 0), limits)
	join(HingeJoint3D, base, arms[2], arms[2].position, {})
	var joints = drive(base, [0.8, -0.5, 0.5, -0.5])
	await ticks(120)
	var seen = joints.read()
	check_equal(seen.size(), 2 + 2 + 2 + 3 + 3)
	for pair in [[0, 0.8], [1, 0.0], [2, -0.4], [4, 0.2]]:
		check_near(seen[pair[0]], pair[1], 0.06)
	check_near(seen[8], -0.5 * deg_to_rad(joints.max_speed_degrees), 0.1)
	# Godot's angles of joints are clockwise.
	check_near(arms[0].rotation.z, -0.8, 0.06)
	check_near(arms[2].angular_velocity.z, -seen[8])

	joints.get_parent().action = [-1.0, 0.0, 0.0, 0.0]
	await ticks(120)
	check_near(arms[0].rotation.z, 0.4, 0.06)
	check_near(arms[1].rotation.length(), 0.0, 0.06)


func test_a_heavy_body_stands_still_and_feels_its_feet():
	add_ground()
	var torso = table()
	var joints = drive(torso, [0, 0, 0, 0])
	await ticks(240)
	check_near(torso.position.y, 0.4)
	check_near(torso.linear_velocity.length(), 0.0)
	check_equal(Array(joints.read().slice(-4)), [1.0, 1.0, 1.0, 1.0])
	torso.position.y = 5.0
	joints.take_rest_pose()
	await ticks(5)
	check_equal(Array(joints.read().slice(-4)), [0.0, 0.0, 0.0, 0.0])


func test_the_limbs_go_with_the_torso_at_a_reset():
	add_ground()
	var torso = table()
	var reset = KnackReset.new()
	reset.scatter = Vector3(20, 0, 20)
	reset.turn_degrees = 180.0
	var agent = drive(torso, [1, 1, -1, 0], [reset]).get_parent()
	var leg = torso.get_parent().get_child(1)
	agent.max_episode_steps = 10
	for _episode in 3:
		await agent.episode_ended
		await ticks(1)
		check_near(torso.to_local(leg.position).distance_to(Vector3(0.3, -0.2, 0.3)), 0.0)


func test_a_body_with_no_motor_or_a_lost_limb_is_named():
	var lone = body(self, RigidBody3D, Vector3.ZERO)
	join(PinJoint3D, lone, body(self, RigidBody3D, Vector3.ONE), Vector3.ZERO, {})
	expect("has no limb to move")
	drive(lone, [])
	await ticks(3)
	var torso = table()
	var joints = drive(torso, [0, 0, 0, 0])
	await ticks(10)
	check_equal(joints.get_outline().size(), 8)
	expect("one of its limbs or joints is gone")
	torso.get_parent().get_child(1).free()
	await ticks(10)


func test_a_mistake_in_the_body_is_named():
	for mistake in [
		["Loose lacks a body", "Loose", 2, "node_b", ^"../Nothing"],
		["The limits of Reversed", "Reversed", 2, "angular_limit/lower", 0.7],
		["The limits of InDegrees", "InDegrees", 2, "angular_limit/upper", 45.0],
		["No motor can move Frozen", "Frozen", 1, "freeze", true],
	]:
		var torso = table()
		var creature = torso.get_parent()
		var part = creature.get_child(mistake[2])
		part.name = mistake[1]
		creature.get_child(2).node_b = "../%s" % creature.get_child(1).name
		part.set(mistake[3], mistake[4])
		expect(mistake[0])
		drive(torso, [0, 0, 0, 0])
		await ticks(3)
		check(not creature.get_child(4).get("motor/enable"))
		creature.free()
	expect("drive the same limbs")
	drive(table(), [0, 0, 0, 0], [KnackJoints.new()])
	await ticks(3)


func test_the_set_up_offers_the_joints_and_takes_no_limb_for_a_thing():
	var level = Node3D.new()
	add_child(level)
	var torso = table(level)
	body(level, Area3D, Vector3(5, 0, 0)).name = "Flag"
	var plan = Plan.new(torso, level)
	var names = func(offers): return offers.map(func(it): return it.name)
	check_equal(names.call(plan.actions + plan.sensors), ["Joints", "ToFlag"])
	check_equal(names.call(plan.events).slice(-2), ["NearFlag", "Fall"])
	Events.give_worth(plan.events[-2], Events.Worth.GOOD)
	Events.give_worth(plan.events[-1], Events.Worth.LOSES)
	var agent = plan.apply()[0]
	check(agent.settings.smoothness > 0.0)
	agent.get_node("Restart").free()
	agent.control_mode = RLAgent.CONTROL_MANUAL
	agent.max_episode_steps = 0
	await ticks(10)
	torso.rotate_x(PI)
	agent.get_node("Joints").take_rest_pose()
	var info = await agent.episode_ended
	check_equal(info.channels.fall, -1.0)
