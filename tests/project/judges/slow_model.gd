extends KnackJudge
## Answers some ticks after it is asked, as a model behind a request would.


func _init():
	verdicts_come_from_model = true


func _compare(a, b):
	for _tick in 3:
		await get_tree().physics_frame
	var a_wins = a.get_action(0).move[0] > b.get_action(0).move[0]
	give_verdict(a, b, "a" if a_wins else "b", "it starts further right")
