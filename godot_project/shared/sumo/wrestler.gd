@tool
extends Node2D
## A disc that slides over the ring, and can dash now and then.

const RADIUS := 22.0
const THRUST := 520.0
const DRAG := 1.6
const DASH_SPEED := 260.0
const DASH_SECONDS := 1.5

@export var color := Color.WHITE

var velocity := Vector2.ZERO
var move_input := Vector2.ZERO
var wants_dash := false
## Seconds until it can dash again.
var cooldown := 0.0
var is_out := false


func _draw() -> void:
	draw_circle(Vector2.ZERO, RADIUS, color.darkened(0.45), true, -1.0, true)
	draw_circle(Vector2.ZERO, RADIUS - 4.0, color, true, -1.0, true)
	var charge := 1.0 - cooldown / DASH_SECONDS
	var light := Color(1, 1, 1, 1.0 if cooldown == 0.0 else 0.4)
	draw_arc(Vector2.ZERO, 9.0, -PI / 2.0, TAU * charge - PI / 2.0, 24, light, 3.0, true)


func place(spot: Vector2) -> void:
	position = spot
	velocity = Vector2.ZERO
	move_input = Vector2.ZERO
	wants_dash = false
	cooldown = DASH_SECONDS * randf()
	is_out = false
	modulate.a = 1.0


func slide(delta: float) -> void:
	cooldown = maxf(cooldown - delta, 0.0)
	if wants_dash and cooldown == 0.0 and move_input:
		velocity += move_input.normalized() * DASH_SPEED
		cooldown = DASH_SECONDS
	velocity += (move_input * THRUST - velocity * DRAG) * delta
	position += velocity * delta


func fall() -> void:
	is_out = true
	modulate.a = 0.25
