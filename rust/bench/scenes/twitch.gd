extends KnackJudge
## Minus the mean change of the action: the distance that a value moves, or 1 for another choice.


func _score_step(clip: KnackClip, step: int) -> float:
	var now := clip.get_action(step)
	var before := clip.get_action(step - 1)
	var changes: Array[float] = []
	for part: String in now:
		if now[part] is int:
			changes.append(float(now[part] != before[part]))
			continue
		for at: int in now[part].size():
			changes.append(absf(now[part][at] - before[part][at]))
	return -changes.reduce(func(sum: float, it: float) -> float: return sum + it) / changes.size()
