extends KnackJudge
## A scripted taste that opposes the task: the hero should jump less, though most gems lie high up.


func _score_step(clip: KnackClip, step: int) -> float:
	var rise: float = -clip.get_observation(step + 1).velocity[1]
	var rise_before: float = -clip.get_observation(step).velocity[1]
	return -1.0 if rise > 0.0 and rise > rise_before else 0.0
