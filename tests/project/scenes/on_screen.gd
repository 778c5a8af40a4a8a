extends Node2D
## Things cross the screen in 2D and 3D, and it prints the tick at which each is seen to.

const Aimer = preload("aimer.gd")

var patrol = Node2D.new()


func _ready():
	add_child(Aimer.new())
	get_child(0).control_mode = 0 if "--knack" in OS.get_cmdline_user_args() else 3
	print("seen: a view of ", get_viewport_rect().size)
	add_child(Camera3D.new())
	cross(VisibleOnScreenNotifier2D.new(), Vector2(-200, 300), Vector2(1500, 300))
	cross(VisibleOnScreenNotifier3D.new(), Vector3(-30, 0, -10), Vector3(30, 0, -10))
	var hidden = VisibleOnScreenNotifier2D.new()
	cross(hidden, Vector2(500, 900), Vector2(500, -200))
	get_tree().create_timer(0.5).timeout.connect(hidden.hide)

	patrol.position = Vector2(2000, 300)
	patrol.add_child(VisibleOnScreenEnabler2D.new())
	add_child(patrol)
	await get_tree().create_timer(1.1).timeout
	var camera = Camera2D.new()
	add_child(camera)
	await create_tween().tween_property(camera, "position:x", 4000.0, 0.5).finished
	get_tree().quit()


func cross(notifier, from, to):
	notifier.position = from
	add_child(notifier, true)
	notifier.screen_entered.connect(tell.bind("%s enters" % notifier.name))
	notifier.screen_exited.connect(tell.bind("%s exits" % notifier.name))
	create_tween().tween_property(notifier, "position", to, 1.0)


func tell(what):
	print("seen: ", what, " at ", Engine.get_physics_frames())


func _physics_process(_delta):
	if patrol.can_process():
		tell("the patrol is awake")
