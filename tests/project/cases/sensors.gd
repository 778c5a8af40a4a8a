extends "res://support/case.gd"
## Each test holds in 2D and in 3D. Places are given as (ahead, right).

const SPACES = [2, 3]


func spot(space, place):
	return place if space == 2 else Vector3(place.y, 0.0, -place.x)


## A box of side 2, on layer 1 unless the properties say otherwise.
func box(space, type, place, properties = {}, parent = self):
	var body = ClassDB.instantiate("%s%dD" % [type, space])
	var shape = RectangleShape2D.new() if space == 2 else BoxShape3D.new()
	shape.size = shape.size.sign() * 2.0
	body.shape_owner_add_shape(body.create_shape_owner(body), shape)
	body.position = spot(space, place)
	for key in properties:
		body.set(key, properties[key])
	parent.add_child(body)
	return body


func sensor(type, parent, properties = {}):
	var node = type.new()
	for key in properties:
		node.set(key, properties[key])
	parent.add_child(node)
	return node


func turn_right(body):
	if body is Node2D:
		body.rotate(PI / 2.0)
	else:
		body.rotate_y(-PI / 2.0)


func check_near(actual, expected):
	var is_near = func(at): return absf(actual[at] - expected[at]) < 1e-3
	var is_same = actual.size() == expected.size() and range(actual.size()).all(is_near)
	check(is_same, "%s is not %s" % [actual, expected])


func floats(vector):
	return [vector.x, vector.y] + ([vector.z] if vector is Vector3 else [])


func test_rays_give_distances_and_classes_and_turn_with_the_body():
	for space in SPACES:
		var body = box(space, "CharacterBody", Vector2.ZERO)
		box(space, "Area", Vector2(2.0, 0.0), {}, body)
		box(space, "StaticBody", Vector2(6.0, 0.0)).add_to_group("wall")
		box(space, "Area", Vector2(0.0, 3.0), {"collision_layer": 5})
		box(space, "StaticBody", Vector2(0.0, -3.0), {"collision_layer": 2})
		var terms = {"rays": 3, "spread_degrees": 180.0, "length": 10.0, "hits_areas": true}
		terms.merge({"class_groups": ["wall"], "class_layers": 4})
		var rays = sensor(KnackRaySensor, body, terms)
		await ticks(2)
		check_near(rays.read(), [1, 0, 0, 0.5, 1, 0, 0.2, 0, 1])
		check_near([rays.get_outline()[3].length()], [5.0])
		turn_right(body)
		check_near(rays.read(), [0.5, 1, 0, 0.2, 0, 1, 1, 0, 0])
		rays.turns_with_origin = false
		rays.hits_areas = false
		check_near(rays.read(), [1, 0, 0, 0.5, 1, 0, 1, 0, 0])


func test_rows_of_rays_look_down_and_up_in_3d():
	var terms = {"rays": 1, "rows": 2, "vertical_spread_degrees": 180.0}
	var rays = sensor(KnackRaySensor, box(3, "CharacterBody", Vector2.ZERO), terms)
	box(3, "StaticBody", Vector2.ZERO, {"position": Vector3(0, -5, 0)})
	await ticks(2)
	check_near(rays.read(), [0.4, 1.0])


func test_a_grid_marks_the_cells_that_hold_something_but_not_their_neighbours():
	for space in SPACES:
		var body = box(space, "CharacterBody", Vector2.ZERO)
		var right = Vector2(2, 0) if space == 2 else Vector3(2, 0, 0)
		var back = Vector2(0, 2) if space == 2 else Vector3(0, 0, 2)
		box(space, "StaticBody", Vector2.ZERO, {"position": right - back}).add_to_group("food")
		box(space, "StaticBody", Vector2.ZERO, {"position": back})
		var terms = {"cells": Vector2i(3, 3), "cell_size": 2.0, "class_groups": ["food"]}
		var grid = sensor(KnackGridSensor, body, terms)
		await ticks(2)
		check_near(grid.read(), [0, 0, 0, 0, 1, 1] + [0, 0, 0, 0, 0, 0] + [0, 0, 1, 0, 0, 0])
		check_equal(grid.get_outline().size(), 2 * (8 + 4))


func test_a_target_gives_its_offset_and_velocity_and_zeros_once_gone():
	for space in SPACES:
		var body = box(
			space, "CharacterBody", Vector2(1, 1), {"velocity": spot(space, Vector2(2, 0))}
		)
		var target = box(space, "Area", Vector2(1, 5))
		var sense = sensor(KnackTargetSensor, body, {"target": target, "turns_with_origin": true})
		turn_right(body)
		check_near(
			sense.read(), floats(spot(space, Vector2(4, 0))) + floats(spot(space, Vector2(0, 2)))
		)
		await ticks(6)
		target.position = spot(space, Vector2(1, 6))
		check_near(sense.read().slice(space), floats(spot(space, Vector2(10, 2))))
		target.free()
		check(sense.read().count(0.0) == 2 * space)


func test_the_nearest_of_a_group_come_in_order_and_only_those_that_count():
	for space in SPACES:
		var body = box(space, "CharacterBody", Vector2.ZERO)
		var elsewhere = SubViewport.new()
		add_child(elsewhere)
		var others = [[5, {}], [2, {}], [1, {"visible": false}], [9, {}], [3, {}, elsewhere]]
		for other in others:
			var place = Vector2(other[0], 0)
			(
				box(space, "Area", place, other[1], other[2] if other.size() > 2 else self)
				. add_to_group("coin")
			)
		body.add_to_group("coin")
		var nearest = sensor(KnackNearestSensor, body, {"group": "coin", "max_distance": 8.0})
		var places = [2, 5, 0].map(func(x): return [signi(x)] + floats(spot(space, Vector2(x, 0))))
		check_near(nearest.read(), places[0] + places[1] + places[2])


func test_sensors_join_a_scripts_observation_by_name():
	var body = box(
		2, "CharacterBody", Vector2.ZERO, {"velocity": Vector2(3, 4), "rotation": PI / 2}
	)
	var agent = probe({"observation": func(_agent): return [7.0]}, body)
	sensor(KnackPropertySensor, agent, {"name": "FallSpeed", "property": "velocity:y"})
	sensor(
		KnackPropertySensor, agent, {"name": "Heading", "property": "rotation", "is_angle": true}
	)
	var overlay = sensor(KnackOverlay, self)
	agent.on_act = func(it): it.add_reward(0.5, "style")
	await until(func(): return agent.actions.size() == 2)
	var report = overlay.get_report()
	check_equal(report.observation.keys(), ["", "fall_speed", "heading"])
	check_near(
		report.observation[""] + report.observation.fall_speed + report.observation.heading,
		[7, 4, 1, 0]
	)
	check_equal([report.agent, report.reward, report.channels], [agent, 0.5, {"style": 1.0}])


func test_a_sensor_that_cannot_work_is_named_with_the_cause():
	var body = box(2, "CharacterBody", Vector2.ZERO)
	var cases = [
		[KnackPropertySensor, {"property": "velocty"}, 'the nearest is "velocity"'],
		[KnackPropertySensor, {"property": "name"}, "is of type StringName"],
		[KnackPropertySensor, {"property": "scale", "name": "Taken"}, 'name "taken" is taken'],
		[KnackRaySensor, {"rays": 1 << 40, "rows": 1 << 40}, "rays times rows must be"],
		[KnackRaySensor, {"origin": self}, "origin must be a Node2D"],
		[KnackGridSensor, {"cells": Vector2i(-1, -1)}, "cells must make"],
		[KnackNearestSensor, {}, "group is empty"],
		[KnackTargetSensor, {"target": box(3, "Area", Vector2.ZERO)}, "both be a Node2D"],
	]
	var errors = []
	KnackTrainer.error_occurred.connect(func(message): errors.append(message))
	for case in cases:
		expect(case[2])
		var agent = probe({"observation": func(_agent): return {"taken": 1.0}}, body)
		var node = sensor(case[0], agent, case[1].merged({"name": "Bad"}))
		await ticks(4)
		check(errors.size() == 1 and errors.pop_back().contains('"%s"' % node.name), case[2])

	expect('"Eyes" was freed')
	var eyes = sensor(KnackRaySensor, probe({}, body), {"name": "Eyes"})
	await ticks(3)
	eyes.free()
	await until(func(): return not errors.is_empty())


## A node that moves 60 units ahead in each second of the game's own time.
func _drifter(space, place):
	var node = box(space, "Area", place)
	var tween = node.create_tween().set_process_mode(Tween.TWEEN_PROCESS_PHYSICS)
	tween.tween_property(node, "position", spot(space, place + Vector2(600, 0)), 10.0)
	return node


## A manual agent with one sensor, and the list of what that gives it at each decision.
func _watch(space, type, properties):
	var agent = probe({"decision_period": 4}, box(space, "CharacterBody", Vector2.ZERO))
	var node = sensor(type, agent, properties.merged({"name": "Sense"}))
	var overlay = sensor(KnackOverlay, self, {"agent": agent})
	var seen = []
	agent.on_act = func(_agent): seen.append(overlay.get_report().observation.sense)
	return {"agent": agent, "sensor": node, "seen": seen}


func test_a_velocity_is_the_same_through_pauses_and_for_a_node_that_was_out_of_range():
	for space in SPACES:
		var far = _drifter(space, Vector2(-30, 0))
		far.add_to_group("far%d" % space)
		var target = _watch(space, KnackTargetSensor, {"target": far})
		var terms = {"group": "far%d" % space, "count": 1, "max_distance": 20.0}
		var nearest = _watch(space, KnackNearestSensor, terms.merged({"senses_velocity": true}))
		await until(func(): return target.seen.size() == 2)
		get_tree().paused = true
		await ticks(5)
		get_tree().paused = false
		await until(func(): return target.seen.size() == 8)
		var in_range = nearest.seen.filter(func(it): return it[0] == 1.0)
		check(in_range.size() >= 3 and nearest.seen[0][0] == 0.0)
		for values in target.seen.slice(1) + in_range:
			check_near(values.slice(-space), floats(spot(space, Vector2(60, 0))))


func test_reading_a_sensor_changes_nothing_for_the_policy():
	var target = box(2, "Area", Vector2.ZERO)
	target.add_to_group("ball")
	var nearest = {"group": "ball", "senses_velocity": true}
	var pairs = []
	for kind in [[KnackTargetSensor, {"target": target}], [KnackNearestSensor, nearest]]:
		pairs.append([_watch(2, kind[0], kind[1]), _watch(2, kind[0], kind[1])])
	var scripted = []
	for _each in 2:
		var node = sensor(KnackTargetSensor, box(2, "Area", Vector2.ZERO), {"target": target})
		var agent = probe({"decision_period": 4, "observation": func(_agent): return node.read()})
		scripted.append({"sensor": node, "seen": agent.observations})
	pairs.append(scripted)
	for tick in 16:
		target.position.x = tick * tick
		for pair in pairs:
			pair[0].sensor.read()
			pair[0].sensor.get_outline()
		await ticks(1)
	for pair in pairs:
		check(pair[0].seen.size() == 4 and pair[0].seen[-1] != pair[0].seen[-2])
		check_equal(pair[0].seen, pair[1].seen)


func _block(size, properties = {}, parent = self):
	return sensor(CSGBox3D, parent, properties.merged({"size": size, "use_collision": true}))


func test_rays_and_grids_never_see_what_is_a_part_of_the_body_now():
	for space in SPACES:
		var body = box(space, "CharacterBody", Vector2.ZERO)
		box(space, "StaticBody", Vector2(6, 0))
		var agent = probe({}, body)
		var turret = box(space, "Area", Vector2(0, 0.5), {}, body)
		var marker = sensor(Marker2D if space == 2 else Marker3D, body)
		var sensors = []
		for origin in [null, marker, turret]:
			var terms = {"origin": origin, "hits_areas": true}
			var rays = sensor(KnackRaySensor, agent, terms.merged({"rays": 1, "length": 10.0}))
			var grid = sensor(KnackGridSensor, agent, terms.merged({"cell_size": 1.5}))
			sensors.append([rays, grid])
		await until(func(): return not agent.actions.is_empty())
		var parts = [box(space, "Area", Vector2(2.5, 0), {}, body)]
		parts.append(box(space, "StaticBody", Vector2(3, 0), {}, marker))
		if space == 3:
			_block(Vector3.ONE * 2.0, {"position": spot(3, Vector2(2, 0))}, body)
		await ticks(2)
		for pair in sensors:
			check_near([pair[0].read()[0], pair[1].read().count(1.0)], [0.5, 0])
		parts[1].reparent(self)
		await ticks(2)
		for pair in sensors:
			check_near([pair[0].read()[0]], [0.2])
			check(pair[1].read().has(1.0))


func test_a_grid_fills_the_cells_inside_csg_and_not_those_in_its_hollows():
	var solid = _block(Vector3(6, 4, 20))
	solid.add_to_group("wall")
	var cut = {"size": Vector3(4, 2, 4), "operation": CSGShape3D.OPERATION_SUBTRACTION}
	sensor(CSGBox3D, solid, cut.merged({"position": Vector3(0, 0, 6)}))
	box(3, "StaticBody", Vector2.ZERO, {"position": Vector3(0, 4, 0)})
	var eye = sensor(Node3D, self)
	var grid = sensor(KnackGridSensor, eye, {"cells": Vector2i(3, 3), "class_groups": ["wall"]})
	await ticks(2)
	var places = {Vector3.ZERO: 9, Vector3(-3.2, 0, 0): 6, Vector3(0, 0, 6): 0}
	places.merge({Vector3(0, 1.5, 6): 9, Vector3(0, -1.5, 6): 9, Vector3(0, -3, 0): 0})
	for place in places:
		eye.position = place
		check_equal([place, grid.read().count(1.0)], [place, 2 * places[place]])


func test_a_grid_names_other_concave_shapes_that_hide_cells():
	var mesh = BoxMesh.new()
	mesh.size = Vector3(6, 4, 6)
	var rock = sensor(StaticBody3D, self, {"name": "Rock"})
	sensor(CollisionShape3D, rock, {"shape": mesh.create_trimesh_shape()})
	var square = [Vector2(-1, -1), Vector2(1, -1), Vector2(1, 1), Vector2(-1, 1)]
	for outline in [["Island", Vector2(64, 0), 40.0], ["Fence", Vector2.ZERO, 79.0]]:
		var body = sensor(StaticBody2D, self, {"name": outline[0], "position": outline[1]})
		var corners = square.map(func(corner): return corner * outline[2])
		var terms = {"build_mode": CollisionPolygon2D.BUILD_SEGMENTS, "polygon": corners}
		sensor(CollisionPolygon2D, body, terms)
	expect('only the surface of "Rock"')
	expect('only the surface of "Island"')
	await ticks(2)
	for type in [Node2D, Node3D]:
		check(sensor(KnackGridSensor, sensor(type, self)).read().has(0.0))
	await ticks(2)
