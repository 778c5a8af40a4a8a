# meta-name: Goal
# meta-description: A goal that is not the position of a node
# meta-default: true
extends HerGoalEnv


## What has been achieved now: a number, a vector or an array of these.
func _achieved_goal() -> Vector2:
	return Vector2.ZERO


## What is wanted, with as many values.
func _desired_goal() -> Vector2:
	return Vector2.ONE
