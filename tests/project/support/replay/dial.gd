@tool
extends Node2D
## Draws itself, so only a replay scene can show it.

@export var fill = 0.0:
	set(value):
		fill = value
		queue_redraw()


func _draw():
	draw_arc(Vector2.ZERO, 20.0, 0.0, TAU * fill, 24, Color.WHITE)
