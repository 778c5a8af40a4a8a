extends KnackJudge
## A scripted taste: he should keep to the outer wall, which is on his right.

## The rays that point 135, 90 and 50 degrees to his right.
const RIGHT_HAND_RAYS := 3


func _score_step(clip: KnackClip, step: int) -> float:
	var walls: PackedFloat32Array = clip.get_observation(step + 1).walls
	return -Array(walls.slice(0, RIGHT_HAND_RAYS)).min()
