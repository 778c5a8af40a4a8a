extends KnackJudge
## A scripted taste about something that the arm does not observe: its forearm should move slowly.

const FOREARM := "Arm/Forearm"


func _score_step(clip: KnackClip, step: int) -> float:
	var now: PackedFloat32Array = clip.get_motion(step + 1)[FOREARM]
	var before: PackedFloat32Array = clip.get_motion(step)[FOREARM]
	var moved := Vector3(now[0] - before[0], now[1] - before[1], now[2] - before[2])
	return -100.0 * moved.length_squared()
