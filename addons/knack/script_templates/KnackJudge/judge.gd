# meta-name: Judge
# meta-description: Labels clips by a rule, in place of a person
# meta-default: true
extends KnackJudge


## The clip with the higher mean wins.
func _score_step(_clip: KnackClip, _step: int) -> float:
	return 0.0
