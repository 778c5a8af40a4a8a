extends RLAgent
## Tries to be the last one in the ring. It has no reward of its own: its KnackTeam pays for a win.

const Ring := preload("ring.gd")
const ScriptedWrestler := preload("scripted_wrestler.gd")
const Wrestler := preload("wrestler.gd")

## Whether the arrow keys and the space bar play it while it is manual. If not, a script does.
@export var is_person := false

var _teammates: Array[Wrestler] = []
var _rivals: Array[Wrestler] = []

@onready var ring: Ring = owner
@onready var body: Wrestler = get_parent()


func _ready() -> void:
	ring.fell.connect(_on_fell)


func _action_space() -> Dictionary:
	return {"move": continuous(2), "dash": discrete(2)}


func _observe() -> Array:
	var seen := [ring.radius, body.position, body.position.length(), body.velocity, body.cooldown]
	for others: Array[Wrestler] in [_teammates, _rivals]:
		others.sort_custom(_is_nearer)
		for other in others:
			var is_in := float(not other.is_out)
			seen.append_array([is_in, is_in * (other.position - body.position)])
			seen.append_array([is_in * other.velocity, is_in * other.cooldown])
	return seen


func _act(action: Dictionary) -> void:
	body.move_input = Vector2(action.move[0], action.move[1]).limit_length()
	body.wants_dash = action.dash == 1


func _reset() -> void:
	if _rivals.is_empty():
		for other in ring.wrestlers:
			if other != body:
				(_teammates if other.get_parent() == body.get_parent() else _rivals).append(other)
	if body == ring.wrestlers[0]:
		ring.start_bout()


func _manual_action() -> Dictionary:
	if not is_person:
		return ScriptedWrestler.decide(body, _rivals[0], ring.radius)
	var move := Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")
	return {"move": move, "dash": int(Input.is_action_pressed("ui_accept"))}


func _on_fell(wrestler: Node2D) -> void:
	if wrestler == body:
		end_episode(false)


## Those that are out come last.
func _is_nearer(a: Wrestler, b: Wrestler) -> bool:
	if a.is_out != b.is_out:
		return b.is_out
	return body.position.distance_to(a.position) < body.position.distance_to(b.position)
