@tool
extends OptionButton
## How many copies of the game a run gets. An item's id is that number, or 0 to let Knack choose.


func _init() -> void:
	name = "Workers"
	fit_to_longest_item = false
	var cores := OS.get_processor_count()
	tooltip_text = (
		"Copies of the game that train together (--workers). Each takes a core; this machine has %d."
		% cores
	)
	add_item("Auto workers", 0)
	add_item("1 worker", 1)
	for count in range(2, mini(2 * cores, 256) + 1):
		add_item("%d workers" % count, count)


func options() -> PackedStringArray:
	return ["--workers", str(selected)] if selected > 0 else []
