extends Node2D
## A side is shown at an episode's first step, and must be named at its last. The middle is masked.
## With "turns", agents decide on request, and each lives for one episode. With "kinds", they also
## get a grid and an image. With "alone", their list is always empty.

const STEPS = 6

var variant = OS.get_environment("VARIANT")


class Listener:
	extends RLAgent

	var side = 0
	var step = 0

	func _action_space():
		return {"side": discrete(3), "lean": continuous(1)}

	func _action_mask():
		return {"side": [true, false, true]}

	func _observe():
		var others = range(randi() % 3).map(func(_index): return Vector2(randf(), randf()))
		if OS.get_environment("VARIANT") == "alone":
			others.clear()
		var parts = {
			"cue": side - 1 if step == 0 else 0,
			"step": step,
			"others": KnackPart.list(others, Vector2(), 2),
		}
		if OS.get_environment("VARIANT") == "kinds":
			parts.board = KnackPart.grid(range(9).map(func(_index): return randf()), Vector2i(3, 3))
			parts.picture = Image.create_empty(4, 4, false, Image.FORMAT_RGB8)
			parts.picture.set_pixel(randi() % 4, randi() % 4, Color.WHITE)
		return parts

	func _manual_action():
		return {"side": side if step == STEPS - 1 else 0, "lean": [0.0]}

	func _act(action):
		assert(action.side != 1)
		get_parent().position.x = 100.0 * action.lean[0]
		step += 1
		if step == STEPS:
			add_reward(float(action.side == side))
			end_episode(action.side == side)
			if decision_period == 0:
				get_parent().get_parent().spawn.call_deferred()
				get_parent().queue_free()

	func _reset():
		side = 2 * (randi() % 2)
		step = 0

	func _physics_process(_delta):
		if decision_period == 0 and randf() < 0.5:
			request_decision()


func _ready():
	for index in 8:
		spawn()


func spawn():
	var body = Node2D.new()
	var listener = Listener.new()
	listener.decision_period = 0 if variant == "turns" else 1
	if variant == "remembering":
		listener.settings = KnackSettings.new()
		listener.settings.memory = true
	body.add_child(listener)
	add_child(body)
