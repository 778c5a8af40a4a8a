@tool
extends Node
## Draws the region that counts as reached, round one HerGoalEnv's desired goal. It draws through
## the RenderingServer, so the edited scene gains no node.

const Region := preload("tolerance_region.gd")
const LINE_COLOR := Color("e8a33d")
const FILL_COLOR := Color(LINE_COLOR, 0.2)

var _goal_env: HerGoalEnv
## What the drawing was made from. Drawing only on a change lets the editor idle.
var _drawn := []
var _drawing := RID()
var _mesh: ArrayMesh


func _init(goal_env: HerGoalEnv) -> void:
	_goal_env = goal_env


func _exit_tree() -> void:
	_erase()


func _process(_delta: float) -> void:
	var state := _state()
	if state == _drawn:
		return
	_drawn = state
	_erase()
	if state.is_empty():
		return
	var region := Region.new(_goal_env.tolerance, _goal_env.goal_norm, _goal_env.goal_weights)
	if state[0] is Transform3D:
		_draw_3d(region, state[0], state[1])
	else:
		_draw_2d(region, state[0], state[1])


## The goal's transform and world, then the settings; empty if there is nothing to draw.
func _state() -> Array:
	if not is_instance_valid(_goal_env) or not _goal_env.is_inside_tree():
		return []
	var goal := _picked("desired_goal_node")
	var settings := [_goal_env.tolerance, _goal_env.goal_norm, Array(_goal_env.goal_weights)]
	var arena := _arena(goal)
	if goal is Node3D:
		var basis: Basis = arena.global_basis if arena is Node3D else Basis.IDENTITY
		return [Transform3D(basis, goal.global_position), goal.get_world_3d().scenario, settings]
	if goal is Node2D:
		var frame: Transform2D = arena.global_transform if arena is Node2D else Transform2D.IDENTITY
		return [Transform2D(frame.x, frame.y, goal.global_position), goal.get_canvas(), settings]
	return []


func _picked(property: String) -> Node:
	var node: Variant = _goal_env.get(property)
	return node if is_instance_valid(node) and node.is_inside_tree() else null


## The node in whose frame goals are measured, so that its scale is the tolerance's too.
func _arena(goal: Node) -> Node:
	var arena := _picked("goal_arena")
	var achieved := _picked("achieved_goal_node")
	if goal and not arena:
		arena = goal.get_parent()
		while arena and not arena.is_ancestor_of(achieved if achieved else _goal_env):
			arena = arena.get_parent()
	while arena and not (arena is Node2D or arena is Node3D):
		arena = arena.get_parent()
	return arena


func _draw_2d(region: Region, transform: Transform2D, canvas: RID) -> void:
	var outline := PackedVector2Array()
	for point in region.outline(Vector3.RIGHT, Vector3.UP):
		outline.append(Vector2(point.x, point.y))
	_drawing = RenderingServer.canvas_item_create()
	RenderingServer.canvas_item_set_parent(_drawing, canvas)
	RenderingServer.canvas_item_set_transform(_drawing, transform)
	RenderingServer.canvas_item_set_z_index(_drawing, RenderingServer.CANVAS_ITEM_Z_MAX)
	var triangles := Geometry2D.triangulate_polygon(outline.slice(1))
	if triangles:
		RenderingServer.canvas_item_add_triangle_array(
			_drawing, triangles, outline.slice(1), [FILL_COLOR]
		)
	RenderingServer.canvas_item_add_polyline(_drawing, outline, [LINE_COLOR])


func _draw_3d(region: Region, transform: Transform3D, scenario: RID) -> void:
	_mesh = ArrayMesh.new()
	_add_surface(Mesh.PRIMITIVE_TRIANGLES, region.faces(), FILL_COLOR)
	for axis in 3:
		var outline := region.outline(Basis.IDENTITY[axis], Basis.IDENTITY[(axis + 1) % 3])
		_add_surface(Mesh.PRIMITIVE_LINE_STRIP, outline, LINE_COLOR)
	_drawing = RenderingServer.instance_create2(_mesh.get_rid(), scenario)
	RenderingServer.instance_set_transform(_drawing, transform)
	RenderingServer.instance_geometry_set_cast_shadows_setting(
		_drawing, RenderingServer.SHADOW_CASTING_SETTING_OFF
	)


func _add_surface(primitive: Mesh.PrimitiveType, points: PackedVector3Array, color: Color) -> void:
	var arrays := []
	arrays.resize(Mesh.ARRAY_MAX)
	arrays[Mesh.ARRAY_VERTEX] = points
	_mesh.add_surface_from_arrays(primitive, arrays)
	var material := StandardMaterial3D.new()
	material.albedo_color = color
	material.shading_mode = BaseMaterial3D.SHADING_MODE_UNSHADED
	material.transparency = BaseMaterial3D.TRANSPARENCY_ALPHA
	# The goal's own mesh is often larger than the tolerance.
	material.no_depth_test = true
	material.render_priority = 1
	_mesh.surface_set_material(_mesh.get_surface_count() - 1, material)


func _erase() -> void:
	if _drawing.is_valid():
		RenderingServer.free_rid(_drawing)
	_drawing = RID()
