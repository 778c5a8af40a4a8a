extends RLAgent
## Takes a parcel across the garden. No reward is written here: the nodes below this one pay for
## the delivery and the approach, and charge for the flower beds.

const Courier := preload("courier.gd")
const Garden := preload("garden.gd")
const DEPOT := Rect2(14.0, 20.0, 24.0, 120.0)

@onready var courier: Courier = get_parent()
@onready var garden: Garden = owner


func _action_space() -> Dictionary:
	return {"move": continuous(2)}


func _observe() -> Dictionary:
	return {
		"position": courier.position,
		"velocity": courier.velocity,
		"door": garden.doormat.position - courier.position,
	}


func _act(action: Dictionary) -> void:
	courier.move_input = Vector2(action.move[0], action.move[1])


func _reset() -> void:
	courier.place(DEPOT.position + DEPOT.size * Vector2(randf(), randf()))
	garden.pick_door()


func _manual_action() -> Dictionary:
	var move := Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")
	return {"move": PackedFloat32Array([move.x, move.y])}
