extends Node
## The base of every file in res://cases. A failed check is an engine error, which fails the test.

const Probe = preload("probe.gd")

var checks = 0


func check(condition, what = ""):
	checks += 1
	if not condition:
		push_error("check failed: %s" % what)


func check_equal(actual, expected):
	check(
		typeof(actual) == typeof(expected) and actual == expected,
		"%s is not %s" % [var_to_str(actual), var_to_str(expected)]
	)


## Announces an engine error or warning that must come.
func expect(text):
	print("expecting: ", text)


## Returns when that many more physics ticks are over.
func ticks(count):
	for _tick in count:
		await get_tree().process_frame


func until(condition):
	while not condition.call():
		await get_tree().process_frame


## Switches the recorder off after that many more ticks. A game drops clips once 64 wait for the
## disk, so a test that cut more would depend on the disk's speed.
func record_for(recorder, tick_count):
	var timer = Timer.new()
	timer.one_shot = true
	timer.timeout.connect(func(): recorder.recording = false)
	recorder.add_child(timer)
	timer.start(tick_count / 60.0)


## A manual agent, unless the properties say otherwise.
func probe(properties = {}, parent = self):
	var agent = Probe.new()
	agent.control_mode = RLAgent.CONTROL_MANUAL
	agent.decision_period = 1
	for key in properties:
		agent.set(key, properties[key])
	parent.add_child(agent)
	return agent


func learner(properties = {}):
	return probe(properties.merged({"control_mode": RLAgent.CONTROL_AUTO}))


## Trains an agent with these properties for a moment, and returns its policy.
func train_briefly(properties = {}, options = {}):
	var agent = learner(properties)
	KnackTrainer.start(options.merged({"steps": 64, "rollout_steps": 32, "lockstep": true}))
	await KnackTrainer.training_stopped
	agent.queue_free()
	return KnackTrainer.get_policy()
