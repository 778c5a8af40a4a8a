extends SceneTree
## Plays one arena with a policy, and prints what its agent sees, does and earns in every tick of
## three episodes. Its arguments are the scene, the policy and the seed, and then any command.

const EPISODES := 3
const MOST_DECISIONS := 30

var _overlay := KnackOverlay.new()
var _episodes := 0
var _has_command := "--knack" in OS.get_cmdline_user_args()


func _initialize() -> void:
	var arguments := OS.get_cmdline_user_args()
	if not _has_command:
		seed(int(arguments[2]))
	var scene: Node = load(arguments[0]).instantiate()
	for tiler in scene.find_children("*", "KnackArenaTiler"):
		tiler.arenas = 1
	var agents := scene.find_children("*", "RLAgent", true, false)
	for each: RLAgent in agents:
		each.trained_policy = KnackPolicy.new()
		each.trained_policy.data = FileAccess.get_file_as_bytes(arguments[1])
		each.max_episode_steps = MOST_DECISIONS
	var agent: RLAgent = agents[0]
	agent.episode_ended.connect(_on_episode_ended)
	# A fresh copy would have none of this.
	for node in agent.get_children():
		if node is KnackRestart or node is KnackGameplay:
			node.free()
	scene.add_child(_overlay)
	root.add_child(scene)


func _physics_process(_delta: float) -> bool:
	var report := _overlay.get_report()
	report.erase("agent")
	if _episodes < EPISODES:
		print("tick: ", JSON.stringify(report, "", true, true))
	return _episodes == EPISODES and not _has_command


func _on_episode_ended(_info: Dictionary) -> void:
	_episodes += 1
