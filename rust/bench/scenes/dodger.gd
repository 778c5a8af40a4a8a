extends RLAgent
## A scripted player for Dodge the Creeps. It tries each of its nine moves for 0.6 s, against creeps
## that keep their course, and takes the one that stays furthest from them. In safety it makes for
## the middle.

const LOOK_AHEAD := 0.6
const SAMPLES := 9
## More room than this, between the middles, is no safer.
const SAFE_DISTANCE := 130.0
const PULL_TO_MIDDLE := 0.02


func _manual_action() -> Dictionary:
	var best := Vector2i.ZERO
	var best_worth := -INF
	for x in 3:
		for y in 3:
			var worth := _worth(Vector2(x - 1, y - 1).normalized())
			if worth > best_worth:
				best = Vector2i(x - 1, y - 1)
				best_worth = worth
	# The choices are none, and then each of the action's inputs.
	return {"left_or_right": [1, 0, 2][best.x + 1], "up_or_down": [1, 0, 2][best.y + 1]}


func _worth(direction: Vector2) -> float:
	var player: Area2D = get_parent()
	var screen := player.get_viewport_rect().size
	var room := SAFE_DISTANCE
	var spot := player.position
	for sample in range(1, SAMPLES + 1):
		var seconds := LOOK_AHEAD * sample / SAMPLES
		spot = (player.position + direction * player.speed * seconds).clamp(Vector2.ZERO, screen)
		for mob: RigidBody2D in get_tree().get_nodes_in_group("mobs"):
			room = minf(room, spot.distance_to(mob.position + mob.linear_velocity * seconds))
	return room - PULL_TO_MIDDLE * spot.distance_to(screen / 2.0)
