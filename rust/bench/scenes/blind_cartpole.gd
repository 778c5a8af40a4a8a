extends "res://examples/cartpole/cartpole_agent.gd"
## Sees the cart's place and the pole's angle, and neither velocity.


func _observe() -> Array:
	var seen := super()
	return [seen[0], seen[2]]
