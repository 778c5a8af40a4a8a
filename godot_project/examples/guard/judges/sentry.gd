extends KnackJudge
## A scripted taste with two wishes: he should watch the keep on his left, and not hurry.

const HEAD_YAW := 0.6
const PACE := 0.7


func _score_step(clip: KnackClip, step: int) -> float:
	var seen := clip.get_observation(step + 1)
	return -pow(seen.head_yaw[0] - HEAD_YAW, 2) - 3.0 * pow(seen.velocity[1] - PACE, 2)
