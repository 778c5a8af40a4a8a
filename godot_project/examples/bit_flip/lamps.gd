extends Node2D
## A board of lamps. A lamp's ring shows what it should be, and a dot marks each that is wrong.

const Audience := preload("res://shared/audience.gd")
const COUNT := 30
const COLUMNS := 10
const SPACING := Vector2(28.0, 44.0)
const LIT := Color("f6c85f")
const DARK := Color("39435c")
const WRONG := Color("f0786b")

## Each is 0 or 1.
var bits := PackedFloat32Array()
var wanted_bits := PackedFloat32Array()

@onready var _is_watched := Audience.is_present()


func _draw() -> void:
	for index in bits.size():
		var centre := Vector2(index % COLUMNS, floori(float(index) / COLUMNS)) * SPACING
		draw_circle(centre, 7.5, LIT if bits[index] else DARK, true, -1.0, true)
		draw_circle(centre, 11.0, LIT if wanted_bits[index] else DARK, false, 1.5, true)
		if bits[index] != wanted_bits[index]:
			draw_circle(centre + Vector2(0.0, 18.0), 2.5, WRONG, true, -1.0, true)


func shuffle() -> void:
	bits = _random_bits()
	wanted_bits = _random_bits()
	while wanted_bits == bits:
		wanted_bits = _random_bits()
	_show()


func flip(index: int) -> void:
	bits[index] = 1.0 - bits[index]
	_show()


func _show() -> void:
	if _is_watched:
		queue_redraw()


func _random_bits() -> PackedFloat32Array:
	var drawn := PackedFloat32Array()
	for _index in COUNT:
		drawn.append(randi() % 2)
	return drawn
