extends RLAgent
## Balances a pole by pushing its cart left or right: Gymnasium's CartPole-v1.

const Cart := preload("cart.gd")
const PUSH_LEFT := 0
const PUSH_RIGHT := 1

@onready var cart: Cart = get_parent()


func _action_space() -> Dictionary:
	return {"push": discrete(2)}


func _observe() -> Array:
	return [cart.track_position, cart.speed, cart.pole_angle, cart.pole_angular_speed]


func _act(action: Dictionary) -> void:
	cart.advance(1.0 if action.push == PUSH_RIGHT else -1.0)
	add_reward(1.0)
	if cart.has_failed():
		end_episode()


func _reset() -> void:
	cart.restart()


func _manual_action() -> Dictionary:
	var direction := Input.get_axis("ui_left", "ui_right")
	if direction == 0.0:
		# The task has no "do nothing", so with no key held the cart brakes.
		direction = -cart.speed
	return {"push": PUSH_RIGHT if direction > 0.0 else PUSH_LEFT}
