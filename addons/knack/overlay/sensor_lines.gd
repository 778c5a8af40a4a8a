@tool
extends Node
## Draws one sensor's outline in its world, in the editor and in a game. It draws through the
## RenderingServer, so the scene gains no node.

const COLOR := Color("e8a33d")

var _sensor: Node
var _drawn := PackedVector3Array()
var _drawing := RID()
var _mesh := ArrayMesh.new()
var _material := StandardMaterial3D.new()


static func is_sensor(node: Node) -> bool:
	return node.get_class().match("Knack*Sensor") or node is KnackJoints


func _init(sensor: Node) -> void:
	_sensor = sensor
	_material.albedo_color = COLOR
	_material.shading_mode = BaseMaterial3D.SHADING_MODE_UNSHADED
	_material.no_depth_test = true


func _exit_tree() -> void:
	_erase()


## Physics may be asked only from here.
func _physics_process(_delta: float) -> void:
	var is_there := is_instance_valid(_sensor) and _sensor.is_inside_tree()
	var lines: PackedVector3Array = _sensor.get_outline() if is_there else PackedVector3Array()
	# Drawing only on a change lets the editor idle.
	if lines == _drawn:
		return
	_drawn = lines
	_erase()
	if lines.is_empty():
		return
	var origin: Node = _sensor.origin if _sensor.origin else _sensor
	while not (origin is Node2D or origin is Node3D):
		origin = origin.get_parent()
	if origin is Node3D:
		_draw_3d(origin.get_world_3d().scenario)
	else:
		_draw_2d(origin.get_canvas())


func _draw_2d(canvas: RID) -> void:
	var points := PackedVector2Array()
	for point in _drawn:
		points.append(Vector2(point.x, point.y))
	_drawing = RenderingServer.canvas_item_create()
	RenderingServer.canvas_item_set_parent(_drawing, canvas)
	RenderingServer.canvas_item_set_z_index(_drawing, RenderingServer.CANVAS_ITEM_Z_MAX)
	RenderingServer.canvas_item_add_multiline(_drawing, points, [COLOR])


func _draw_3d(scenario: RID) -> void:
	var arrays := []
	arrays.resize(Mesh.ARRAY_MAX)
	arrays[Mesh.ARRAY_VERTEX] = _drawn
	_mesh.clear_surfaces()
	_mesh.add_surface_from_arrays(Mesh.PRIMITIVE_LINES, arrays)
	_mesh.surface_set_material(0, _material)
	_drawing = RenderingServer.instance_create2(_mesh.get_rid(), scenario)
	RenderingServer.instance_geometry_set_cast_shadows_setting(
		_drawing, RenderingServer.SHADOW_CASTING_SETTING_OFF
	)


func _erase() -> void:
	if _drawing.is_valid():
		RenderingServer.free_rid(_drawing)
	_drawing = RID()
