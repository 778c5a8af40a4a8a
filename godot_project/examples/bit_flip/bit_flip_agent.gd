extends RLAgent
## Flips one lamp at a time until all match the goal: the task of Andrychowicz et al. (2017). With a
## billion patterns, chance never finds the reward.

const Lamps := preload("lamps.gd")

@onready var lamps: Lamps = %Lamps


func _action_space() -> Dictionary:
	return {"flip": discrete(Lamps.COUNT)}


func _observe() -> PackedFloat32Array:
	return lamps.bits


func _act(action: Dictionary) -> void:
	lamps.flip(action.flip)


func _reset() -> void:
	lamps.shuffle()


## A scripted controller, which flips the first lamp that is wrong.
func _manual_action() -> Dictionary:
	for index in Lamps.COUNT:
		if lamps.bits[index] != lamps.wanted_bits[index]:
			return {"flip": index}
	return {"flip": 0}
