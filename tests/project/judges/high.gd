extends KnackJudge
## A scripted taste for the steady scene: the further right, the better.


func _score_step(clip, step):
	return clip.get_action(step).move[0]
