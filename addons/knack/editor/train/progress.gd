@tool
extends VBoxContainer
## How a run is going, in words: its state, speed and time left, what its best policy scores, what
## set its pace, and any warnings or its last error.

const Look := preload("../../viewer/look.gd")
const PanelWords := preload("../panel_words.gd")
const Run := preload("../run.gd")
const Wording := preload("../../viewer/wording.gd")

var _line: Label
var _bar := ProgressBar.new()
var _score: Label
var _ladder: Label
var _pace: Label
var _costs: Label
var _warnings: Label


static func duration(seconds: float) -> String:
	if seconds < 60.0:
		return "%d s" % ceili(seconds)
	var minutes := roundi(seconds / 60.0)
	return "%d min" % minutes if minutes < 60 else "%d h %d min" % [minutes / 60.0, minutes % 60]


func _init() -> void:
	var row := Look.add_row(self)
	_line = Look.add_line(row, "Progress")
	_line.size_flags_stretch_ratio = 3.0
	_bar.show_percentage = false
	_bar.size_flags_horizontal = SIZE_EXPAND_FILL
	_bar.size_flags_vertical = SIZE_SHRINK_CENTER
	row.add_child(_bar)
	_score = Look.add_line(self, "Score")
	_ladder = Look.add_line(self, "Ladder")
	_pace = Look.add_line(self, "Pace")
	_costs = Look.add_line(self, "Costs")
	_warnings = Look.add_paragraph(self, "Warnings")
	_warnings.max_lines_visible = 3
	_warnings.mouse_filter = MOUSE_FILTER_PASS


func _notification(what: int) -> void:
	if what == NOTIFICATION_THEME_CHANGED:
		Look.style_bar(_bar, self, 10, 0.6)


## `about` is what its status says of one behavior.
func show_run(run: Run, about: Dictionary) -> void:
	var state := run.state()
	var steps := run.number("steps")
	var limit := run.number("step_limit")
	var rate := run.number("steps_per_second")
	var parts: PackedStringArray = [run.heading()]
	if steps > 0:
		var of_limit := " of " + Wording.grouped(limit) if limit > steps else ""
		parts.append("%s%s steps" % [Wording.grouped(steps), of_limit])
	if state == "training" and rate > 0:
		parts.append(Wording.grouped(rate) + " steps a second")
		if limit > steps:
			parts.append(duration(float(limit - steps) / rate) + " left")
	_line.text = " · ".join(parts)
	_bar.visible = run.is_running() and limit > 0
	_bar.ratio = float(steps) / maxi(limit, 1)
	_show_score(about, state == "done")
	_show_pace(run.status.get("time", {}) if state == "done" else {})
	_show_warnings(run)


func _show_score(about: Dictionary, is_done: bool) -> void:
	var is_scored: bool = about.get("shipped") != null or about.get("rating") != null
	_score.visible = is_scored or (is_done and about.has("shipped_in_words"))
	_ladder.visible = is_done and about.get("ladder_in_words") != null
	_ladder.text = str(about.get("ladder_in_words"))
	_score.text = "Best policy: " + about.get("shipped_in_words", "")
	if about.get("action_noise"):
		_score.text += " · action noise %s" % String.num(about.action_noise, 2).trim_suffix(".0")
	_score.tooltip_text = _score.text + "\nIt was played as your game will play it."


func _show_pace(time: Dictionary) -> void:
	_pace.visible = not time.is_empty()
	_pace.text = PanelWords.of_pace(time.get("advice", ""))
	_costs.visible = time.get("costliest_in_words") != null
	_costs.text = time.costliest_in_words if _costs.visible else ""
	_costs.tooltip_text = _costs.text
	var tasks := ["engine", "hooks", "inference", "recording", "waiting", "learning"]
	var spent := func(task: String) -> String: return "%s %.1f s" % [task, time.get(task, 0.0)]
	_pace.tooltip_text = "%s\nTime: %s alongside." % [_pace.text, ", ".join(tasks.map(spent))]


func _show_warnings(run: Run) -> void:
	var lines := PackedStringArray(run.status.get("notes", []) + run.status.get("warnings", []))
	for behavior: Dictionary in run.status.get("behaviors", {}).values():
		lines.append_array(behavior.warnings + behavior.advice)
	var failure := run.failure()
	if not failure.is_empty():
		lines.insert(0, failure)
	_warnings.text = "\n".join(Array(lines).map(PanelWords.of).map(Wording.sentence))
	_warnings.tooltip_text = _warnings.text
	_warnings.visible = not lines.is_empty()
	var color := Look.color(self, "error_color" if failure else "warning_color")
	_warnings.add_theme_color_override("font_color", color)
