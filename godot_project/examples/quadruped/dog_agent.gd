extends RLAgent
## Sees the way to the point. Its KnackJoints gives it all other senses, and its actions.

## In metres. A point that is further away looks like one at this distance, so any will do.
const SIGHT := 3.0
const FURTHEST := 10.0

@export var point: Node3D

@onready var _torso: Node3D = get_parent()
@onready var _nearest: KnackParameter = $Nearest


func _observe() -> Dictionary:
	return {"point": _torso.to_local(point.global_position).limit_length(SIGHT)}


func _reset() -> void:
	var distance := randf_range(_nearest.value, maxf(_nearest.value, FURTHEST))
	var place := distance * Vector2.from_angle(randf() * TAU)
	point.position = Vector3(place.x, point.position.y, place.y)
