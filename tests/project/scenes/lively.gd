extends Node2D
## One arena with all that goes by frames: timers, tweens, root motion, animations and shots that
## live for a moment. Its agent has every sensor, and presses the InputMap.


class Shot:
	extends Node2D

	func _process(delta):
		position.x += 900.0 * delta
		if position.x > 130.0:
			queue_free()
		elif position.x > 110.0:
			get_parent().agent.add_reward(1.0, "hits")
			queue_free()


var agent = RLAgent.new()
var body = CharacterBody2D.new()
var beacon = Node2D.new()
var door = AnimatableBody2D.new()
var mixer = AnimationPlayer.new()
var chimes = 0
var stride = 0.0


func attach(parent, node, properties = {}):
	for key in properties:
		node.set(key, properties[key])
	parent.add_child(node, true)
	return node


func _init():
	for solid in [body, door]:
		attach(attach(self, solid), CollisionShape2D.new(), {"shape": CircleShape2D.new()})
	attach(self, beacon)
	attach(self, Timer.new(), {"wait_time": 0.11, "autostart": true}).timeout.connect(chime)
	attach(body, agent, {"max_episode_steps": 30, "decision_period": 3})
	attach(agent, KnackAction.new(), {"kind": 0, "input_actions": ["ui_left", "ui_right"]})
	attach(agent, KnackAction.new(), {"kind": 3, "input_actions": ["ui_accept"]})
	attach(agent, KnackReset.new(), {"scatter": Vector3(20, 20, 0)})
	attach(agent, KnackRaySensor.new())
	attach(agent, KnackGridSensor.new())
	attach(agent, KnackTargetSensor.new(), {"target": beacon})
	attach(agent, KnackNearestSensor.new(), {"group": "shots", "senses_velocity": true})
	for property in ["chimes", "stride"]:
		attach(agent, KnackPropertySensor.new(), {"source": self, "property": property})
	add_root_motion()


func add_root_motion():
	attach(self, Node3D.new(), {"name": "Hips"})
	var walk = Animation.new()
	walk.loop_mode = Animation.LOOP_LINEAR
	walk.add_track(Animation.TYPE_POSITION_3D)
	walk.track_set_path(0, "Hips")
	walk.position_track_insert_key(0, 0.0, Vector3.ZERO)
	walk.position_track_insert_key(0, 1.0, Vector3.RIGHT)
	var library = AnimationLibrary.new()
	library.add_animation("walk", walk)
	mixer.add_animation_library("", library)
	attach(self, mixer, {"root_motion_track": ^"Hips", "autoplay": "walk"})


func chime():
	chimes += 1
	if chimes > 2:
		attach(self, Shot.new()).add_to_group("shots")
	create_tween().tween_property(beacon, "position", Vector2(randf(), randf()) * 90.0, 0.1)
	get_tree().create_timer(0.05).timeout.connect(move_door)


func move_door():
	door.position = Vector2(60.0, randf_range(-40.0, 40.0))


func _physics_process(_delta):
	stride += mixer.get_root_motion_position().x
	body.velocity.x = 100.0 * Input.get_axis("ui_left", "ui_right")
	body.move_and_slide()
	agent.add_reward(float(Input.is_action_just_pressed("ui_accept")) + stride)
