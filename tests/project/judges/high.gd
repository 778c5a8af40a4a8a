extends KnackJudge
## A scripted taste: the further right, the better.


func _score_step(clip, step):
	var action = clip.get_action(step)
	return action.get("move", action.get("aim"))[0]
