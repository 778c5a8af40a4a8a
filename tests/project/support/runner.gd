extends Node
## Runs one function of one file in res://cases, as named on the command line.


func _ready():
	var arguments = OS.get_cmdline_user_args()
	var case = load("res://cases/%s.gd" % arguments[0]).new()
	add_child(case)
	await get_tree().process_frame
	await case.call("test_" + arguments[1])
	if case.checks > 0:
		print("passed: ", arguments[1])
	get_tree().quit()
