# meta-name: Agent
# meta-description: The hooks of a character that learns
# meta-default: true
extends RLAgent

## The last decision, for the body to follow.
var move := Vector2.ZERO

@onready var body: Node = get_parent()


## Asked once: the actions by name, each continuous(size) or discrete(choices).
func _action_space() -> Dictionary:
	return {"move": continuous(2)}


## What it knows now. Keep positions relative to the body or the level.
func _observe() -> Dictionary:
	return {"position": body.position}


## Carries out a decision. Call add_reward() when it does well, and end_episode() when it is over.
func _act(action: Dictionary) -> void:
	move = Vector2(action.move[0], action.move[1])


## Sets up each episode, the first included.
func _reset() -> void:
	move = Vector2.ZERO
