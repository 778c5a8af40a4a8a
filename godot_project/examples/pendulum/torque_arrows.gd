extends Node2D
## An arrow round the hub that points the way the motor turns and grows with its effort.

const SMALLEST_SCALE := 0.35
const IDLE_EFFORT := 0.02

@onready var _clockwise: Node2D = $Clockwise
@onready var _anticlockwise: Node2D = $Anticlockwise


## [param effort] runs from -1 (clockwise) to 1.
func show_effort(effort: float) -> void:
	_clockwise.visible = effort < -IDLE_EFFORT
	_anticlockwise.visible = effort > IDLE_EFFORT
	scale = Vector2.ONE * lerpf(SMALLEST_SCALE, 1.0, absf(effort))
