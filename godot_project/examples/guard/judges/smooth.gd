extends KnackJudge
## A scripted taste: he should ease into turns, pace and glances, never jerk.


func _score_step(clip: KnackClip, step: int) -> float:
	var now := clip.get_action(step)
	var before := clip.get_action(step - 1)
	var jerk := absf(now.move[0] - before.move[0]) + absf(now.move[1] - before.move[1])
	return -jerk - absf(now.look[0] - before.look[0])
