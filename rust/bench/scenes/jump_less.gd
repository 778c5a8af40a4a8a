extends KnackJudge
## A scripted taste for the platformer demo: every jump counts against a clip.

## In pixels a second. A slope or a lift changes the player's speed far less.
const LEAP := 150.0


func _score_step(clip: KnackClip, step: int) -> float:
	var rise: float = -clip.get_observation(step + 1).velocity[1]
	var rise_before: float = -clip.get_observation(step).velocity[1]
	return -1.0 if rise > LEAP and rise > rise_before + LEAP else 0.0
