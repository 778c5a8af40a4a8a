@tool
extends HFlowContainer
## What Knack thinks the person likes, with a button to strike out each guess.

## With the reason, if the library could not store it.
signal changed(failure: String)

const Look := preload("../../viewer/look.gd")
const Wording := preload("../../viewer/wording.gd")

var _library: KnackLibrary
var _shown := []


func _init() -> void:
	name = "Guesses"
	custom_minimum_size.x = 2 * Look.LEAST_WRAP_WIDTH


func show_guesses(library: KnackLibrary, status: Dictionary) -> void:
	_library = library
	var struck := library.get_struck_guesses(status.get("behavior", ""))
	var is_standing := func(guess: Dictionary) -> bool: return guess.words not in struck
	var guesses: Array = status.get("guesses", []).filter(is_standing)
	var lead := "You seem to like" if guesses else _without_guesses(status, not struck.is_empty())
	if [lead, guesses, struck] == _shown:
		return
	_shown = [lead, guesses, struck]
	for child in get_children():
		remove_child(child)
		child.queue_free()
	var label := Label.new()
	label.name = "Lead"
	label.text = lead
	add_child(label)
	for guess: Dictionary in guesses:
		var tip := "%s likely. Click to strike it out." % Wording.percent(guess.chance)
		var words: String = ("" if guess.chance >= 0.5 else "perhaps ") + guess.words
		_add_chip("Guess", words, "Close", tip).pressed.connect(_strike.bind(guess))
	for words in struck:
		var chip := _add_chip("Struck", "not: " + words, "Reload", "Click to bring it back.")
		chip.self_modulate.a = 0.6
		chip.pressed.connect(_restore.bind(words))


func _without_guesses(status: Dictionary, has_struck: bool) -> String:
	if status.get("labels", 0) == 0 or (has_struck and status.get("guesses")):
		return ""
	if not status.get("has_pattern", true) and status.labels < status.wanted_labels:
		return "No pattern yet. That usually takes 15 to 30 labels on one question."
	return status.get("explanation", "")


func _add_chip(kind: String, words: String, icon: String, tip: String) -> Button:
	var chip := Look.add_button(self, kind + str(get_child_count()), words + "\n" + tip)
	chip.text = words
	chip.icon = get_theme_icon(icon, "EditorIcons")
	chip.icon_alignment = HORIZONTAL_ALIGNMENT_RIGHT
	# A long guess must not widen the editor.
	chip.custom_minimum_size.x = minf(chip.get_minimum_size().x, Look.scaled(self, 520))
	chip.text_overrun_behavior = TextServer.OVERRUN_TRIM_ELLIPSIS
	return chip


func _strike(guess: Dictionary) -> void:
	changed.emit(_library.strike_guess(guess.token))


func _restore(words: String) -> void:
	changed.emit(_library.restore_guess(words))
