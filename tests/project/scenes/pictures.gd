extends Node2D
## Checks what cameras see, and then lets its agent's episode end.

const Probe = preload("res://support/probe.gd")
const OFF_SCREEN = Vector2(-5000, 0)

var agent = Probe.new()
var camera = KnackCameraSensor.new()
var body = Node2D.new()


func _ready():
	body.position = OFF_SCREEN
	camera.pixels = Vector2i(8, 4)
	camera.range = 80.0
	agent.add_child(camera)
	body.add_child(agent)
	add_child(body)
	_square(self, Vector2(20, -20), Color.RED)
	_square(self, Vector2(-40, 0), Color.BLUE).visibility_layer = 2
	var hud = CanvasLayer.new()
	add_child(hud)
	_square(hud, Vector2.ZERO, Color.GREEN)
	var notifier = VisibleOnScreenNotifier2D.new()
	notifier.screen_entered.connect(func(): push_error("a camera is not the screen"))
	body.add_child(notifier)
	agent.on_act = func(_agent): _check(agent.actions.size())


func _square(parent, corner, color):
	var square = ColorRect.new()
	square.position = OFF_SCREEN + corner
	square.size = Vector2(20, 20)
	square.color = color
	parent.add_child(square)
	return square


func _check(decision):
	var expected = [
		"......rr ......rr bb...... bb......",
		"......bb ......bb rr...... rr......",
		"........ ........ rr...... rr......",
	]
	var image = camera.get_image()
	var rows = []
	for y in 4:
		rows.append("".join(range(8).map(func(x): return _letter(image.get_pixel(x, y)))))
	if decision <= 3 and " ".join(rows) != expected[decision - 1]:
		push_error("decision %d saw %s" % [decision, rows])
	if decision == 1:
		body.rotation = PI
	elif decision == 2:
		camera.cull_mask = 1
	elif decision >= 4:
		print("all pictures were checked")
		agent.end_episode()


func _letter(color):
	return {Color.RED: "r", Color.GREEN: "g", Color.BLUE: "b"}.get(color, ".")
