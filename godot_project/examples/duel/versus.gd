extends Node2D
## A person plays the blue wrestler against each rung of the ladder.

@export var ladder: Array[KnackPolicy]

var _wins := 0
var _losses := 0

@onready var _person: RLAgent = $Ring/Blue/Wrestler/Agent
@onready var _rival: RLAgent = $Ring/Red/Wrestler/Agent
@onready var _rungs: Array[Node] = $Panel/Column/Rungs.get_children()


func _ready() -> void:
	_person.control_mode = RLAgent.CONTROL_MANUAL
	_person.decision_period = 1
	_person.is_person = true
	$Ring/BlueTeam.match_ended.connect(_on_match_ended)
	for rung in _rungs.size():
		_rungs[rung].pressed.connect(_choose.bind(rung))
	_choose(0)


func _choose(rung: int) -> void:
	_rival.trained_policy = ladder[rung]
	_rungs[rung].button_pressed = true
	_wins = 0
	_losses = 0
	_show_score()


func _on_match_ended(result: int) -> void:
	_wins += int(result > 0)
	_losses += int(result < 0)
	_show_score()
	# The next bout is set up by then, so this is a moment to find one's wrestler.
	get_tree().paused = true
	$Ring.propagate_call.call_deferred("queue_redraw")
	await get_tree().create_timer(0.8).timeout
	get_tree().paused = false


func _show_score() -> void:
	$Panel/Column/Score.text = "You %d : %d Rival" % [_wins, _losses]
