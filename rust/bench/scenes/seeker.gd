extends RLAgent
## Must walk up to the red pillar and not the other two, and has nothing but its camera to go by.

const SPEED := 4.0
const TURN_SPEED := 3.0
const REACH := 1.1
const HALF_ROOM := 5.0

var _walk := 0.0
var _turn := 0.0

@onready var _body: Node3D = get_parent()
## The red one is the first.
@onready var _pillars: Array[Node] = owner.get_node("Pillars").get_children()


func _action_space() -> Dictionary:
	return {"walk": continuous(1), "turn": continuous(1)}


func _act(action: Dictionary) -> void:
	_walk = 0.5 + 0.5 * action.walk[0]
	_turn = action.turn[0]


func _reset() -> void:
	var taken: Array[Vector3] = []
	for node: Node3D in [_body] + _pillars:
		var is_near := func(other: Vector3) -> bool: return other.distance_to(node.position) < 3.0
		node.position = _anywhere()
		while taken.any(is_near):
			node.position = _anywhere()
		taken.append(node.position)
	_body.rotation.y = randf() * TAU


func _physics_process(delta: float) -> void:
	_body.rotate_y(_turn * TURN_SPEED * delta)
	var next := _body.position - _body.basis.z * _walk * SPEED * delta
	_body.position = next.clampf(-HALF_ROOM, HALF_ROOM)
	for pillar: Node3D in _pillars:
		if pillar.position.distance_to(_body.position) < REACH:
			add_reward(1.0 if pillar == _pillars[0] else -1.0)
			end_episode(pillar == _pillars[0])


func _anywhere() -> Vector3:
	return Vector3(randf_range(-1, 1), 0, randf_range(-1, 1)) * (HALF_ROOM - 0.5)
