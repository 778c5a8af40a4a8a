extends Node
## A room with a gate. It opens only when a member has walked into the furnace, which is the end of
## that member, and costs it. The team wins if the other then leaves by the gate in time.

const SIZE := 10.0
const REACH := 1.0

var furnace := Vector2.ZERO
var gate := Vector2.ZERO
var is_open := false


static func any_spot() -> Vector2:
	return SIZE * Vector2(randf(), randf())


func start() -> void:
	is_open = false
	furnace = any_spot()
	gate = any_spot()
	while gate.distance_to(furnace) < SIZE / 2.0:
		gate = any_spot()
		furnace = any_spot()
	for member in $Team.get_children():
		member.spot = furnace
		while member.spot.distance_to(furnace) < 2.0 * REACH:
			member.spot = any_spot()
