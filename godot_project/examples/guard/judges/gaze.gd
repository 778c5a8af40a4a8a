extends KnackJudge
## A scripted taste: his head should point to the waypoint that follows the present one.

const Guard := preload("../guard.gd")


func _score_step(clip: KnackClip, step: int) -> float:
	var seen := clip.get_observation(step + 1)
	var to_the_left := atan2(-seen.waypoint_after[0], seen.waypoint_after[1])
	var wanted_yaw := clampf(to_the_left / Guard.MAX_HEAD_YAW, -1.0, 1.0)
	return -absf(seen.head_yaw[0] - wanted_yaw)
