extends "framed.gd"
## The scene `framed` with a physics body. With the variant `slow`, it has two slow nodes too.

const Sluggard = preload("sluggard.gd")


class Quick:
	extends Node

	func _physics_process(_delta):
		pass


func _ready():
	super()
	add_child(RigidBody2D.new())
	if OS.get_environment("VARIANT") != "slow":
		return
	for node in [Sluggard.new(), Quick.new(), Sluggard.new()]:
		node.name = "Foe%d" % get_child_count()
		add_child(node)
		node.child_entered_tree.connect(func(child): push_error("heard of %s" % child))
	get_tree().node_added.connect(func(node): push_error("heard of %s" % node))
