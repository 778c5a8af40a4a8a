@tool
extends RefCounted
## Something in the level that a character can meet: one node, or all instances of a scene.

const ScriptText := preload("script_text.gd")
const MOVING: Array[StringName] = [
	&"RigidBody2D",
	&"RigidBody3D",
	&"CharacterBody2D",
	&"CharacterBody3D",
	&"AnimatableBody2D",
	&"AnimatableBody3D"
]
const DRAWN: Array[StringName] = [
	&"Sprite2D", &"AnimatedSprite2D", &"Polygon2D", &"Control", &"VisualInstance3D"
]

var name: String
## One of these two is set.
var node: Node
var scene: PackedScene
## Whether the character spawns it, as it does its own bullets.
var is_own := false
var is_solid: bool
var is_moving: bool
var is_drawn: bool
## The signal with which it tells that the character has touched it, or an empty string.
var touch_signal := ""


## The body or area that `root` is, or has as a child; null if there is none.
static func collider_of(root: Node) -> Node:
	for candidate: Node in [root] + root.get_children():
		if candidate is CollisionObject2D or candidate is CollisionObject3D:
			return candidate
	return null


static func is_area(of_node: Node) -> bool:
	return of_node is Area2D or of_node is Area3D


## Whether it is part of the level's ground and walls, which rays see.
static func is_fixed(collider: Node) -> bool:
	return not is_area(collider) and not MOVING.any(collider.is_class)


## `sample` is the node, or an instance of the scene. It is not kept.
func _init(sample: Node, body: Node) -> void:
	var collider := collider_of(sample)
	var moves := r"\b(global_)?position(\.\w)?\s*[-+]?=(?!=)|translate\(|move_local_"
	is_solid = not is_area(collider)
	is_moving = is_solid or ScriptText.new(sample).has(moves)
	is_drawn = sample.find_children("*", "", true, false).any(
		func(part: Node) -> bool: return DRAWN.any(part.is_class)
	)
	var layer: Variant = body.get("collision_layer")
	if is_area(sample) and layer != null and sample.collision_mask & layer:
		touch_signal = "area_entered" if is_area(body) else "body_entered"


## As the properties of a reward node.
func as_source() -> Dictionary:
	return {"source": node} if node != null else {"source_scene": scene}
