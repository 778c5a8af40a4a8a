@tool
extends RefCounted
## One node that the set-up can add.

var name: String
var type: StringName
var properties: Dictionary
var description: String
var is_chosen := true


func _init(node_name: String, node_type: StringName, values: Dictionary, words: String) -> void:
	name = node_name.to_pascal_case().validate_node_name()
	type = node_type
	properties = values
	description = words


func build() -> Node:
	var node: Node = ClassDB.instantiate(type)
	node.name = name
	for property: String in properties:
		node.set(property, properties[property])
	return node
