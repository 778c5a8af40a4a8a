@tool
extends "../../viewer/comparison.gd"
## A comparison of just the pairs that a command asks for. Other pairs would use up the labels of
## a run on clips that it has not chosen.

const RequestedPairs := preload("requested_pairs.gd")

var _heading := ""
var _explanation := ""


## What to show while no pair is asked for.
func say_meanwhile(heading: String, explanation: String) -> void:
	_heading = heading
	_explanation = explanation
	if _pair == null:
		_explain_no_pair()


func catch_up() -> void:
	# The round is over without this pair, as after "Enough Labels". One from Undo stays.
	if _requested > 0 and _library.get_requested_pairs().is_empty():
		_pair = null
	super()


func _new_queue() -> PairQueue:
	return RequestedPairs.new(_library)


func _summarize(statistics: Dictionary) -> String:
	return "%d to go" % statistics.requested if statistics.requested > 0 else ""


func _explain_no_pair() -> void:
	_notice.say(_heading, _explanation)
