extends KnackJudge
## A scripted taste: his head should sweep from side to side, slowly and all the way.

## Two thirds of a second.
const SWEEP_STEPS := 10


func _score_step(clip: KnackClip, step: int) -> float:
	var earlier := clip.get_observation(maxi(step + 1 - SWEEP_STEPS, 0))
	return absf(clip.get_observation(step + 1).head_yaw[0] - earlier.head_yaw[0])
