extends KnackJudge
## A scripted taste: he should creep up to each waypoint, and go at full speed everywhere else.

## In the observation's units, which are tens of metres.
const NEAR := 0.25
const CREEP := 0.25


func _score_step(clip: KnackClip, step: int) -> float:
	var seen := clip.get_observation(step + 1)
	var is_near := Vector2(seen.waypoint[0], seen.waypoint[1]).length() < NEAR
	return -absf(seen.velocity[1] - (CREEP if is_near else 1.0))
