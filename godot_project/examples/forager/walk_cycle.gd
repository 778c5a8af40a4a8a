extends AnimatedSprite2D
## Picks the frame from the distance walked. That keeps the feet in step at any speed, and needs
## no playback while training.

const PIXELS_PER_FRAME := 6.0
const FRAME_COUNT := 4

var _distance := 0.0


func walk(step: Vector2) -> void:
	if step.is_zero_approx():
		frame = 0
		return
	if absf(step.x) > absf(step.y):
		animation = &"right" if step.x > 0.0 else &"left"
	else:
		animation = &"down" if step.y > 0.0 else &"up"
	_distance += step.length()
	frame = int(_distance / PIXELS_PER_FRAME) % FRAME_COUNT
