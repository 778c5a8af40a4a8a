extends "seeker.gd"
## The control for the seeker: it gets the same picture as a plain vector.

@onready var _camera: KnackCameraSensor = $"../Camera"


func _observe() -> PackedFloat32Array:
	return _camera.read()
