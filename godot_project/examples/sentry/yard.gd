extends Node2D
## A yard at night, with bushes to hide in. It places the two figures for each round.

const Intruder := preload("intruder.gd")
const Sentry := preload("sentry.gd")
const SIZE := Vector2(400, 320)
const MARGIN := Vector2(14, 14)
## The intruder is first seen from this far, and makes for a bush that is well out of the light.
const FIRST_DISTANCE := 30.0
const LEAST_FLIGHT := 150.0

@onready var _sentry: Sentry = $Sentry
@onready var _intruder: Intruder = $Intruder
@onready var _bushes: Array[Node] = $Bushes.get_children()


static func confine(spot: Vector2) -> Vector2:
	return spot.clamp(MARGIN, SIZE - MARGIN)


func start_round() -> void:
	_sentry.place(SIZE * Vector2(randf_range(0.2, 0.8), randf_range(0.2, 0.8)))
	var is_far := func(bush: Node2D) -> bool:
		return bush.position.distance_to(_sentry.position) > LEAST_FLIGHT
	var hideout: Vector2 = _bushes.filter(is_far).pick_random().position
	var side := _sentry.position.direction_to(hideout).rotated(randf_range(-1.0, 1.0))
	_intruder.flee(confine(_sentry.position + side * FIRST_DISTANCE), hideout)
