extends KnackJudge
## A scripted taste: he should look round each corner as he nears it, and otherwise straight ahead.

## The ray that points ahead. While it is clear, the next corner is still far off.
const AHEAD := 4


func _score_step(clip: KnackClip, step: int) -> float:
	var seen := clip.get_observation(step + 1)
	var is_at_corner: bool = seen.walls[AHEAD] < 1.0
	# His round is anticlockwise, so every corner turns left.
	var wanted_yaw := 1.0 if is_at_corner else 0.0
	return -absf(seen.head_yaw[0] - wanted_yaw)
