@tool
extends RefCounted
## Offers the sensors that suit a body and its level.

const Level := preload("level.gd")
const Offer := preload("offer.gd")
const ScriptText := preload("script_text.gd")
const Thing := preload("thing.gd")
const TURNS := (
	r"(?<![\w.\]])(self\.)?" + r"(rotate\w*\(|rotation(\.y)?\s*[-+]=|apply_torque|angular_velocity)"
)
const RAYS := 16
## Rays reach this many times the body's size.
const REACH := 10.0
const MOST_TICKED_THINGS := 6

var offers: Array[Offer] = []

var _body: Node
var _script: ScriptText
## Whether it turns, and moves along its own axes. It then senses along them too.
var _steers: bool


func _init(body: Node, level: Level, is_jointed: bool) -> void:
	_body = body
	_script = ScriptText.new(body)
	_steers = is_jointed or body is VehicleBody3D or _script.has(TURNS)
	# Its joints tell it how it moves, and rays would see its own limbs.
	if not is_jointed:
		_sense_body(level)
		_sense_ground(level)
	var things := level.things.duplicate()
	things.sort_custom(func(a: Thing, b: Thing) -> bool: return _rank(a) > _rank(b))
	for index in things.size():
		_sense(things[index]).is_chosen = index < MOST_TICKED_THINGS and _rank(things[index]) > 0


static func _rank(thing: Thing) -> int:
	return (
		0 if thing.is_own else int(thing.scene != null) + int(thing.is_moving) + int(thing.is_drawn)
	)


func _add(node_name: String, type: StringName, values: Dictionary, words: String) -> Offer:
	offers.append(Offer.new(node_name, type, values, words))
	return offers[-1]


func _read(node_name: String, property: String, words: String, more := {}) -> Offer:
	return _add(node_name, &"KnackPropertySensor", more.merged({"property": property}), words)


func _sense_body(level: Level) -> void:
	var has_velocity := "velocity" in _body or "linear_velocity" in _body
	var space := "Node2D" if _body is Node2D else "Node3D"
	# Other things' velocities come less its own, and say little unless it knows that too.
	if not has_velocity and level.root != _body and level.root.is_class(space):
		var words := "Knows where it is in this level, and how it moves"
		_add("Motion", &"KnackTargetSensor", {"target": level.root}, words)
	else:
		_read("Position", "global_position", "Knows where it is in this level")
	for velocity: String in ["velocity", "linear_velocity"]:
		if velocity in _body:
			_read("Velocity", velocity, "Knows how it moves", {"turns_with_body": _steers})
	if _steers:
		var angle := "global_rotation" if _body is Node2D else "global_rotation:y"
		_read("Heading", angle, "Knows which way it faces", {"is_angle": true})
	if "angular_velocity" in _body and not _body.get("lock_rotation"):
		_read("Spin", "angular_velocity", "Knows how it turns")
	if _body is VehicleBody3D:
		_read("Steering", "steering", "Knows the angle of its wheels")
	for method: String in ["is_on_floor", "is_on_wall"]:
		if _body.has_method(method) and _script.has(method):
			_read(method.trim_prefix("is_"), method, "Knows " + method + "()")
	var variables := r"(?m)^var (\w+)\s*(?::\s*(?:bool|int|float)\b|:?=\s*(?:true|false|-?\d))"
	for found in _script.find_all(variables):
		var variable := found.get_string(1)
		if _script.has(r"(?m)^\s+(?!var).*\b%s\s*[-+*]?=(?!=)" % variable):
			var is_flag := _script.has(r"\b%s\b.*=\s*(true|false)" % variable)
			_read(variable, variable, "Knows its variable " + variable).is_chosen = is_flag


func _sense_ground(level: Level) -> void:
	if Thing.collider_of(_body) != _body or _body.collision_mask == 0:
		return
	# An area passes through walls, but may have to keep away from other bodies.
	if Thing.is_area(_body) and not level.things.any(func(it: Thing) -> bool: return it.is_solid):
		return
	var values := {
		"rays": RAYS, "collision_mask": _body.collision_mask, "turns_with_origin": _steers
	}
	for child in _body.get_children():
		var shape: Variant = child.get("shape")
		if (child is CollisionShape2D or child is CollisionShape3D) and shape != null:
			var size: Variant = (
				shape.get_rect().size
				if shape is Shape2D
				else shape.get_debug_mesh().get_aabb().size
			)
			values.length = snappedf(REACH * size[size.max_axis_index()] * absf(_body.scale.x), 0.1)
			# A body's own origin is often on the ground.
			if not _steers or not child.rotation:
				values.origin = child
			break
	var jumps := func(script: ScriptText) -> bool: return script.has("(?i)jump")
	if _body is Node3D and level.scripts_of_body().any(jumps):
		values.merge({"rays": RAYS >> 1, "rows": 3, "vertical_spread_degrees": 70.0}, true)
	_add("Rays", &"KnackRaySensor", values, "Sees what it can bump into")


func _sense(thing: Thing) -> Offer:
	var values := {"turns_with_origin": _steers, "senses_velocity": thing.is_moving}
	if thing.scene != null:
		values.scene = thing.scene
		# The nearest of those that move need not be the one that matters.
		if thing.is_moving:
			values.count = 0
		var which := "Sees all of " if thing.is_moving else "Sees the nearest three of "
		var words := which + thing.scene.resource_path.get_file()
		return _add("Nearest" + thing.name, &"KnackNearestSensor", values, words)
	values.target = thing.node
	return _add("To" + thing.name, &"KnackTargetSensor", values, "Sees where %s is" % thing.name)
