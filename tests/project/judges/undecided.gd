extends KnackJudge


func _compare(a, b):
	give_verdict(a, b, OS.get_environment("VERDICT"))
