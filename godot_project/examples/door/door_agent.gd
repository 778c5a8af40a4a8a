extends RLAgent
## Looks for a chest. Finding it is the only reward, and the switch pays nothing, so an agent that
## is not curious has nothing to learn from.

const Dungeon := preload("dungeon.gd")
const DIRECTIONS: Array[Vector2i] = [Vector2i.LEFT, Vector2i.RIGHT, Vector2i.UP, Vector2i.DOWN]

@onready var dungeon: Dungeon = owner


func _action_space() -> Dictionary:
	return {"walk": discrete(DIRECTIONS.size())}


func _observe() -> Dictionary:
	return {"cell": dungeon.explorer_cell, "is_door_open": dungeon.is_door_open}


func _act(action: Dictionary) -> void:
	dungeon.walk(DIRECTIONS[action.walk])
	if dungeon.is_chest_found():
		add_reward(1.0)
		end_episode(true)


func _reset() -> void:
	dungeon.restart()


## A scripted controller, which knows the way.
func _manual_action() -> Dictionary:
	return {"walk": DIRECTIONS.find(dungeon.best_direction())}
