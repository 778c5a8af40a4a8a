@tool
extends "../../viewer/comparison.gd"
## A comparison of just the pairs that a command asks for. Other pairs would use up the labels of
## a run on clips that it has not chosen.

const RequestedPairs := preload("requested_pairs.gd")

## How many answers are still wanted, if that is more than are asked for now.
var answers_to_go := 0

var _heading := ""
var _explanation := ""
var _progress := -1.0


func _init() -> void:
	super()
	_playback.show_trails()


## What to show while no pair is asked for. `progress` is from 0 to 1, or below 0 if it is unknown.
func say_meanwhile(heading: String, explanation: String, progress := -1.0) -> void:
	_progress = progress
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
	return "%d to go" % maxi(answers_to_go, statistics.requested) if statistics.requested else ""


func _explain_no_pair() -> void:
	_notice.say(_heading, _explanation)
	_notice.show_progress(_progress)
