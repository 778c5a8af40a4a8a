extends KnackJudge
## A scripted taste: the hero should keep running one way, and neither dither nor stand.

const STEPS := 4
const Hero := preload("../hero.gd")


func _score_step(clip: KnackClip, step: int) -> float:
	var now: float = clip.get_observation(step + 1).velocity[0]
	var earlier: float = clip.get_observation(maxi(step + 1 - STEPS, 0)).velocity[0]
	return 1.0 if now * earlier > pow(0.8 * Hero.SPEED, 2) else 0.0
