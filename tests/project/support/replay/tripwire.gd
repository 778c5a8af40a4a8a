extends Node2D
## Tells, through the engine's metadata, that it was so much as loaded.


static func _static_init():
	Engine.set_meta("tripped", true)
