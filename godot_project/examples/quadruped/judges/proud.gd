extends KnackJudge
## A scripted taste about what the dog does not observe: it should carry itself high.


func _score_step(clip: KnackClip, step: int) -> float:
	var torso: PackedFloat32Array = clip.get_motion(step + 1)["."]
	return torso[1]
