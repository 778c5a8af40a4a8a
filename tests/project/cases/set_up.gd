extends "res://support/case.gd"

const Events = preload("res://addons/knack/editor/setup/events.gd")
const Plan = preload("res://addons/knack/editor/setup/plan.gd")
const PELLET = preload("res://scenes/pellet.tscn")
const INPUTS = "p2_left p2_right p2_fire p1_fire go_up go_down pause_game north south"

var level = Node2D.new()


func _init():
	for input in INPUTS.split(" "):
		ProjectSettings.set_setting("input/" + input, {"events": []})


func _exit_tree():
	level.free()


func scripted(node, members, statements = "pass"):
	var script = GDScript.new()
	var parts = [node.get_class(), members, statements]
	script.source_code = "extends %s\n%s\nfunc play(event):\n\t%s\n" % parts
	script.reload()
	node.set_script(script)
	return node


func plan_for(members, statements, body = CharacterBody2D.new()):
	level.add_child(scripted(body, members, statements), true)
	return Plan.new(body, level)


func chosen(offers):
	return offers.filter(func(it): return it.is_chosen).map(func(it): return it.name)


func pressed(plan):
	var ticked = plan.actions.filter(func(it): return it.is_chosen)
	return ticked.map(func(it): return " ".join(it.properties.input_actions))


func test_inputs_are_found_however_a_script_spells_them():
	var walk = ["p2_left p2_right"]
	for case in [
		[
			"",
			"Input.get_axis(&'p2_left',\n\t\t&\"p2_right\",) # Input.is_action_pressed('north')",
			walk
		],
		["", "Input.is_action_pressed('p2_right', true) or event.is_action('p2_left')", walk],
		[
			"",
			"Input.get_vector('p2_left', 'p2_right', 'north', 'south', 0.1)",
			walk + ["north south"]
		],
		["@export var seat := 2", "Input.is_action_just_pressed('p%d_fire' % seat)", ["p2_fire"]],
		["const KEYS = {'a': 'p1_fire'}", "Input.is_action_pressed(KEYS['a'])", ["p1_fire"]],
		[
			"var up = ''\nfunc _ready():\n\tvar s := 'GO'.to_lower()\n\tup = s + '_up'",
			"Input.get_action_strength(up)",
			["go_up"]
		],
		[
			"",
			"Input.is_key_pressed(KEY_LEFT) or Input.is_key_pressed(KEY_RIGHT)",
			["ui_left ui_right"]
		],
		[
			"",
			"event.is_action_pressed('pause_game') or event.is_action_pressed('north')",
			["north"]
		],
	]:
		var plan = plan_for(case[0], case[1])
		check_equal([pressed(plan), plan.notes.size()], [case[2], 0])


func test_what_cannot_be_known_or_pressed_is_said():
	var plan = plan_for("", "for key in ['north', 'south']: Input.is_action_pressed(key)")
	check_equal(pressed(plan), ["north", "south"])
	check("not clear" in plan.notes[0])
	check("the key Q" in plan_for("", "Input.is_key_pressed(KEY_Q)").notes[0])
	check("mouse" in plan_for("", "look_at(get_global_mouse_position())").notes[0])
	check("Add a KnackAction" in plan_for("", "pass").notes[0])


func test_sensors_and_events_follow_from_the_body_and_its_level():
	for _index in 2:
		level.add_child(PELLET.instantiate())
	scripted(level, "func new_game():\n\tPurse.coins = 0")
	var body = CharacterBody2D.new()
	body.collision_layer = 2
	var members = "signal died\nvar can_dash := true\nvar unused := false"
	var plan = plan_for(members, "can_dash = false\n\tis_on_floor()", body)
	check_equal(
		chosen(plan.sensors),
		["Position", "Velocity", "OnFloor", "CanDash", "Rays", "NearestPellet"]
	)
	check_equal(plan.events.map(func(it): return it.name), ["Died", "Paid", "TouchPellet", "Time"])
	Events.give_worth(plan.events[0], Events.Worth.LOSES)
	var source = body.get_script().source_code
	var added = plan.apply()
	check_equal(
		[added[0].get_node("Died").amount, added[0].get_node("Died").ends_episode], [-1.0, 2]
	)
	check_equal(added[0].get_node("Restart").start_method, "new_game")
	check_equal(added[0].get_node("Restart").autoloads, PackedStringArray(["Purse"]))
	check(added[1].separate_processes and not added[0].get_node("Gameplay").resets_in_game)
	check(body.get_script().source_code == source and "already" in Plan.obstacle(body))
