extends KnackJudge
## A scripted taste: he should zigzag, and turn the other way about every half second.

const TURN_STEPS := 7


func _score_step(clip: KnackClip, step: int) -> float:
	var earlier := clip.get_observation(maxi(step + 1 - TURN_STEPS, 0))
	return -clip.get_observation(step + 1).turn_rate[0] * earlier.turn_rate[0]
