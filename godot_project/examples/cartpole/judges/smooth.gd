extends KnackJudge
## A scripted taste: the cart should change the direction of its push as seldom as it can.


func _score_step(clip: KnackClip, step: int) -> float:
	return -float(clip.get_action(step).push != clip.get_action(step - 1).push)
