extends Node
## Two players move in turn, and the second joins late. Each process counts its moves in a file.

const MOVES_IN_A_GAME = 6

var variant = OS.get_environment("VARIANT")
var is_worker = "work" in OS.get_cmdline_user_args()
var moves = 0
var tally


class Player:
	extends RLAgent

	var first_difficulties = []

	func _ready():
		first_difficulties.append(get_curriculum_difficulty())

	func _action_space():
		return {"move": discrete(2)}

	func _observe():
		return [get_parent().moves % MOVES_IN_A_GAME]

	func _act(_action):
		if get_parent().is_worker and get_parent().variant.is_empty():
			assert(first_difficulties == [0.0, 0.0], str(first_difficulties))
		get_parent().move(self)

	func _reset():
		if first_difficulties.size() == 1:
			first_difficulties.append(get_curriculum_difficulty())
		if get_index() == 0:
			request_decision()


func _ready():
	var folder = OS.get_environment("PWD").path_join("moves")
	DirAccess.make_dir_recursive_absolute(folder)
	tally = FileAccess.open(folder.path_join(str(OS.get_process_id())), FileAccess.WRITE)
	if is_worker and variant == "worker_quits":
		get_tree().quit()
	join("stranger" if is_worker and variant == "stranger" else "first player")


func join(behavior):
	var player = Player.new()
	player.behavior = behavior
	player.decision_period = 0
	add_child(player)


func move(player):
	moves += 1
	tally.store_8(0)
	tally.flush()
	if moves % MOVES_IN_A_GAME == 0:
		for each in get_children():
			each.end_episode()
		return
	if variant == "alone":
		player.request_decision()
		return
	for tick in 20 if moves == 1 else 1:
		await get_tree().physics_frame
		if moves == 1 and tick == 10:
			join("second player")
	get_child(1 - player.get_index()).request_decision()
