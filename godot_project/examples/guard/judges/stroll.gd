extends KnackJudge
## A scripted taste: he should keep an even pace, a little over half of his fastest.

const PACE := 0.55


func _score_step(clip: KnackClip, step: int) -> float:
	var pace: float = clip.get_observation(step + 1).velocity[1]
	return -absf(pace - PACE)
