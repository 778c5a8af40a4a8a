@tool
extends OptionButton
## A choice of behavior, which shows only where there are several.


func _init() -> void:
	name = "Behavior"
	tooltip_text = "Which behavior"
	focus_mode = FOCUS_NONE
	hide()


func offer_each_once(behaviors: Array) -> void:
	var names: Dictionary[String, bool] = {}
	for behavior: String in behaviors:
		names[behavior] = true
	offer(names.keys())


func offer(names: Array) -> void:
	if names == range(item_count).map(get_item_text):
		return
	var before := chosen()
	clear()
	for behavior: String in names:
		add_item(behavior)
		if behavior == before:
			select(item_count - 1)
	visible = item_count > 1


## Empty if there is none.
func chosen() -> String:
	return "" if selected < 0 else get_item_text(selected)
