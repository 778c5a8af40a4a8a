extends KnackJudge
## A scripted judge that goes by the task's own reward, for a learner that is not given it.


func _score_step(clip: KnackClip, step: int) -> float:
	return clip.get_reward(step)
