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
