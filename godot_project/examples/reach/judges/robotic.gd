extends KnackJudge
## A scripted taste: the arm should move one joint at a time.


func _score_step(clip: KnackClip, step: int) -> float:
	var speeds: PackedFloat32Array = clip.get_observation(step + 1).speeds
	var sizes := Vector3(speeds[0], speeds[1], speeds[2]).abs()
	return sizes[sizes.max_axis_index()] - (sizes.x + sizes.y + sizes.z)
