extends KnackJudge
## A scripted taste about what is seen: the further right the body is, the better.


func _score_step(clip, step):
	return clip.get_motion(step + 1)["."][0] / 100.0
