# meta-name: Verifier
# meta-description: Reads success from the game's state
# meta-default: true
extends KnackVerifier


## Whether the task is done.
func _verify() -> bool:
	return false
