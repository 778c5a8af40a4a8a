extends Node
## The main scene of the examples as they are exported to other platforms. Its first argument names
## what it does; with none it shows the guards.

const Puppet = preload("puppet.gd")
const GUARD = "res://examples/guard/guard.tscn"
const DECISIONS = 5
const ROUNDS = 100
const CROWD = 100


func _ready():
	seed(1)
	var arguments = OS.get_cmdline_user_args()
	if arguments.is_empty() or arguments[0] == "--knack":
		add_child(load(GUARD).instantiate())
		if arguments.is_empty():
			await agents_in(self)[0].episode_ended
			print("trial done")
		return
	await call(arguments[0])
	print("trial done")
	get_tree().quit()


func agents_in(node):
	return node.find_children("*", "RLAgent", true, false)


## Each example's policy on made-up observations: alone, and then in a batch.
func actions():
	var behaviors = load("res://trial/behaviors.json").data
	for example in behaviors:
		for count in [1, 19]:
			var puppets = []
			for index in count:
				puppets.append(Puppet.new(behaviors[example], 100 * count + index))
				puppets[-1].trained_policy = load("res://examples/{0}/{0}.knack".format([example]))
				add_child(puppets[-1])
			while puppets[0].actions.size() < DECISIONS:
				await get_tree().physics_frame
			for puppet in puppets:
				print(
					"actions ", JSON.stringify(puppet.actions.slice(0, DECISIONS), "", true, true)
				)
				puppet.free()


## Every guard walks as many rounds, so that short ones count no more than long ones.
func patrol():
	get_viewport().disable_3d = true
	Engine.max_physics_steps_per_frame = 60
	add_child(load(GUARD).instantiate())
	var agents = agents_in(self)
	var rounds = agents.map(func(_agent): return [])
	for index in agents.size():
		agents[index].episode_ended.connect(func(info): rounds[index].append(info.success))
	var share = ceili(float(ROUNDS) / agents.size())
	while rounds.any(func(own): return own.size() < share):
		await get_tree().physics_frame
	var all = rounds.reduce(func(sum, own): return sum + own.slice(0, share), [])
	print("patrol ", JSON.stringify({"rounds": all.size(), "successes": all.count(true)}))


func crowd():
	get_viewport().disable_3d = true
	Engine.max_physics_steps_per_frame = 60
	for index in CROWD:
		var arena = load("res://examples/guard/arena.tscn").instantiate()
		arena.position = Vector3(index % 10, 0, index / 10) * 40.0
		add_child(arena)
	var readings = []
	for _second in 12:
		for _tick in 60:
			await get_tree().physics_frame
		readings.append(Performance.get_custom_monitor("Knack/inference_ms"))
	# The first are those of code that the browser has not optimised yet.
	readings = readings.slice(3)
	readings.sort()
	print("crowd ", JSON.stringify({"guards": agents_in(self).size(), "inference_ms": readings}))
