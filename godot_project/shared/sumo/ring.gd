@tool
extends Node2D
## A sumo ring that shrinks. Whoever leaves it is out, and the last team in it wins.

signal fell(wrestler: Node2D)

const Audience := preload("../audience.gd")
const Wrestler := preload("wrestler.gd")
const FIRST_RADIUS := 200.0
const SHRINK_PER_SECOND := 12.0
const BOUNCE := 0.9

var radius := FIRST_RADIUS
var wrestlers: Array[Wrestler] = []

var _is_watched := false


func _ready() -> void:
	wrestlers.assign(find_children("*").filter(func(node: Node) -> bool: return node is Wrestler))
	_is_watched = Audience.is_present()
	set_physics_process(not Engine.is_editor_hint())


func _draw() -> void:
	draw_circle(Vector2.ZERO, FIRST_RADIUS + 6.0, Color(0.15, 0.19, 0.27), true, -1.0, true)
	draw_circle(Vector2.ZERO, radius, Color(0.87, 0.76, 0.56), true, -1.0, true)
	draw_arc(Vector2.ZERO, radius, 0.0, TAU, 96, Color(0.98, 0.95, 0.86), 4.0, true)


func _physics_process(delta: float) -> void:
	radius = maxf(radius - SHRINK_PER_SECOND * delta, 0.0)
	var standing: Array[Wrestler] = []
	for wrestler in wrestlers:
		if not wrestler.is_out:
			wrestler.slide(delta)
			for other in standing:
				_collide(wrestler, other)
			standing.append(wrestler)
	for wrestler in standing:
		if wrestler.position.length() > radius:
			wrestler.fall()
			fell.emit(wrestler)
	if _is_watched:
		propagate_call("queue_redraw")


## The wrestlers start round the middle, in any order.
func start_bout() -> void:
	radius = FIRST_RADIUS
	var order := wrestlers.duplicate()
	order.shuffle()
	var turn := randf() * TAU
	for index in order.size():
		var angle := turn + TAU * index / order.size() + randf_range(-0.3, 0.3)
		order[index].place(Vector2.from_angle(angle) * randf_range(60.0, 140.0))


func _collide(a: Wrestler, b: Wrestler) -> void:
	var overlap := 2.0 * Wrestler.RADIUS - a.position.distance_to(b.position)
	if overlap <= 0.0:
		return
	var normal := a.position.direction_to(b.position)
	var impulse := normal * maxf((a.velocity - b.velocity).dot(normal), 0.0) * (1.0 + BOUNCE) / 2.0
	a.velocity -= impulse
	b.velocity += impulse
	a.position -= normal * overlap / 2.0
	b.position += normal * overlap / 2.0
