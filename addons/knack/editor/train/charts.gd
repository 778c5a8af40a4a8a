@tool
extends ScrollContainer
## A chart for each metric that a designer watches, with a line for each run.

const Chart := preload("chart.gd")
const SUCCESS: PackedStringArray = ["eval/success_rate", "rollout/success_rate"]
const RATING := "league/rating"
## Against a rival that learns too, these stay level however well it plays.
const LEVEL_WITH_RIVALS: PackedStringArray = ["rollout/mean_return", "rollout/success_rate"]
const LENGTH := "rollout/mean_length"
## Of the tags of a value and of its interval.
const ENDS: PackedStringArray = ["", "_low", "_high"]
const CHANNEL := "reward/"
## The title and the help of each metric, in the order shown. The reward channels come before KL.
const BEFORE_CHANNELS: Dictionary[String, Array] = {
	RATING:
	[
		"Rating",
		"How strong it is beside its past selves. A lead of 200 wins three matches in four."
	],
	"eval/mean_return":
	[
		"Return",
		"All that it earns in an episode, played as your game will play it. This should rise."
	],
	"eval/success_rate":
	["Success", "The share of episodes that succeed, played as your game will play it"],
	"rollout/mean_return":
	["Return in training", "All that it earns in an episode, while it tries things out"],
	"rollout/success_rate":
	[
		"Success in training",
		"The share of recent episodes that succeeded, while it tries things out"
	],
	LENGTH: ["Match length", "Its decisions in a match. Better players often last longer."],
	"rollout/reward_per_step": ["Reward per step", "Shown since no episode has ended yet"],
	"rollout/mean_violations": ["Violations", "How often it breaks a rule in an episode"],
	"rollout/difficulty": ["Difficulty", "How far the curriculum has come"],
}
const AFTER_CHANNELS: Dictionary[String, Array] = {
	"policy/kl_to_ref":
	["KL from the start", "How far it has moved from the policy that it began as"],
	"train/approx_kl": ["KL per update", "How much each update changes it. Spikes mean trouble."],
}

var _grid := GridContainer.new()
var _charts: Dictionary[String, Chart] = {}


## The curves of a run that has ended, with its best policy's figure as the last score or rating.
## `about` is what its status says of the behavior.
static func with_figure(curves: Dictionary, about: Dictionary) -> Dictionary:
	var figures := {}
	if about.get("rating") != null:
		var margin: float = 1.96 * about.rating.error
		figures[RATING] = [about.rating.elo, about.rating.elo - margin, about.rating.elo + margin]
	var intervals := {"mean_return": "return_interval", "success_rate": "success_interval"}
	var shipped: Dictionary = about.shipped if about.get("shipped") != null else {}
	for key: String in intervals if shipped else {}:
		var ends: Array = shipped[intervals[key]] if shipped[intervals[key]] else [shipped[key]]
		figures["eval/" + key] = [shipped[key], ends[0], ends[-1]]
	var all := curves.duplicate(true)
	for tag: String in figures:
		for end in ENDS.size():
			var points: PackedVector2Array = all.get(tag + ENDS[end], PackedVector2Array())
			var last := Vector2(about.steps, figures[tag][end])
			all[tag + ENDS[end]] = points + PackedVector2Array([last])
	return all


func _init() -> void:
	name = "Charts"
	horizontal_scroll_mode = SCROLL_MODE_SHOW_NEVER
	size_flags_vertical = SIZE_EXPAND_FILL
	_grid.size_flags_horizontal = SIZE_EXPAND_FILL
	_grid.size_flags_vertical = SIZE_EXPAND_FILL
	add_child(_grid)
	resized.connect(_arrange)


## Each run has `curves` by metric, a `color`, and whether it `can_succeed`. The last one is drawn
## on top.
func show_runs(runs: Array[Dictionary]) -> void:
	var metrics := _metrics_of(runs)
	for tag: String in _charts.keys():
		if tag not in metrics:
			_charts[tag].free()
			_charts.erase(tag)
	for tag in metrics:
		if tag not in _charts:
			_charts[tag] = Chart.new(metrics[tag][0], metrics[tag][1], tag in SUCCESS)
			_grid.add_child(_charts[tag], true)
		_grid.move_child(_charts[tag], -1)
		var lines: Array[Dictionary] = []
		# On a scale of its own, a level score would look like wild swings.
		var in_training := PackedVector2Array()
		for run in runs:
			in_training.append_array(run.curves.get(tag.replace("eval/", "rollout/"), []))
			if tag in run.curves:
				lines.append({"points": run.curves[tag], "color": run.color})
				for end: String in ["low", "high"]:
					lines[-1][end] = run.curves.get(tag + "_" + end, PackedVector2Array())
		_charts[tag].show_lines(lines, in_training)
	_arrange()


func is_empty() -> bool:
	return _charts.is_empty()


func _metrics_of(runs: Array[Dictionary]) -> Dictionary[String, Array]:
	var present := {}
	for run in runs:
		present.merge(run.curves)
	if "rollout/mean_return" in present:
		present.erase("rollout/reward_per_step")
	if not runs.any(_has_success):
		for tag in SUCCESS:
			present.erase(tag)
	for tag: String in LEVEL_WITH_RIVALS if RATING in present else PackedStringArray([LENGTH]):
		present.erase(tag)
	var metrics := BEFORE_CHANNELS.duplicate()
	var channels := present.keys().filter(
		func(tag: String) -> bool: return tag.begins_with(CHANNEL)
	)
	# A lone channel is the return over again.
	if channels.size() > 1:
		for tag: String in channels:
			var title := "Reward: " + tag.trim_prefix(CHANNEL)
			metrics[tag] = [title, "What it earns in this channel in an episode"]
	metrics.merge(AFTER_CHANNELS)
	for tag: String in metrics.keys():
		if tag not in present:
			metrics.erase(tag)
	return metrics


## In a game with no notion of success, a flat 0% would read as a failure.
func _has_success(run: Dictionary) -> bool:
	var points := Array(run.curves.get(SUCCESS[1], PackedVector2Array()))
	return run.can_succeed or points.any(func(point: Vector2) -> bool: return point.y > 0.0)


## As few rows as fit, filled evenly.
func _arrange() -> void:
	var width := Chart.LEAST_SIZE.x * get_theme_default_base_scale()
	var fitting := maxi(1, floori(size.x / (1.08 * width)))
	var rows := maxi(1, ceili(float(_charts.size()) / fitting))
	if _charts.size() > 3:
		rows = maxi(rows, 2)
	_grid.columns = maxi(1, ceili(float(_charts.size()) / rows))
