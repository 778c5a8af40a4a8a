extends Node
## One throw decides a match. Each hand beats the one before it.

var _hands: Dictionary[Node, int] = {}


func throw(team: KnackTeam, hand: int) -> void:
	_hands[team] = hand
	if _hands.size() < 2:
		return
	match posmod(_hands[$Left] - _hands[$Right], 3):
		0:
			$Left.end_in_draw()
		1:
			$Left.win()
		2:
			$Right.win()
	_hands.clear()
