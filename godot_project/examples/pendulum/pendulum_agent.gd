extends RLAgent
## Swings a pendulum upright with a motor too weak to lift it directly: Gymnasium's Pendulum-v1.

const Pendulum := preload("pendulum.gd")
const SPEED_COST := 0.1
const TORQUE_COST := 0.001

@onready var pendulum: Pendulum = get_parent()


func _action_space() -> Dictionary:
	return {"torque": continuous(1)}


func _observe() -> Array:
	return [cos(pendulum.angle), sin(pendulum.angle), pendulum.angular_speed]


func _act(action: Dictionary) -> void:
	var torque: float = action.torque[0] * Pendulum.MAX_TORQUE
	# The task charges for the state that the action was chosen in, so pay before advancing.
	var tilt := angle_difference(0.0, pendulum.angle)
	add_reward(-(tilt ** 2 + SPEED_COST * pendulum.angular_speed ** 2 + TORQUE_COST * torque ** 2))
	pendulum.advance(torque)


func _reset() -> void:
	pendulum.restart()


func _manual_action() -> Dictionary:
	return {"torque": PackedFloat32Array([Input.get_axis("ui_right", "ui_left")])}
