extends Node2D
## Knows where the flower beds lie, and which door the parcel is for.

const DOOR_REACH := 12.0

var _beds: Array[Rect2] = []

@onready var doormat: Node2D = $Doormat


func _ready() -> void:
	for bed: Sprite2D in $Beds.get_children():
		_beds.append(bed.transform * bed.get_rect())


func pick_door() -> void:
	var door: Node2D = $Doors.get_children().pick_random()
	doormat.position = door.position


func is_in_a_bed(body: Node2D) -> bool:
	for bed in _beds:
		if bed.has_point(body.position):
			return true
	return false


func is_at_the_door(body: Node2D) -> bool:
	return body.position.distance_to(doormat.position) <= DOOR_REACH
