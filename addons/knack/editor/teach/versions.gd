@tool
extends OptionButton
## The policies of a run that can be tested and used: its result, and then the unverified ones.

const Run := preload("../run.gd")
const Wording := preload("../../viewer/wording.gd")

## Each has a `title` and a `file`, and a snapshot has its `steps`.
var _versions: Array[Dictionary] = []


func _init() -> void:
	name = "Version"
	tooltip_text = "The policy to test or use. Only the result is verified on the task."
	focus_mode = FOCUS_NONE
	fit_to_longest_item = false


func list(run: Run) -> void:
	var versions: Array[Dictionary] = []
	var task: Variant = run.status.get("task")
	var best := run.policy_file("best")
	if FileAccess.get_md5(best) != FileAccess.get_md5(run.policy_file("baseline")):
		if task == null or task.kept != null:
			versions.append({"title": "The result", "file": best})
	if run.number("steps") > 0:
		versions.append({"title": "Latest policy, unverified", "file": run.policy_file("last")})
	if task != null:
		versions.append_array(_bolder(run, task.trades))
	var snapshots: Array = run.status.get("snapshots", []).duplicate()
	snapshots.reverse()
	for snapshot: Dictionary in snapshots:
		var steps := int(snapshot.steps)
		if steps != run.number("steps"):
			var title := "Snapshot at %s steps" % Wording.grouped(steps)
			versions.append(
				{"title": title, "file": run.policy_file("last", steps), "steps": steps}
			)
	if versions != _versions:
		_versions = versions
		clear()
		for version in versions:
			add_item(version.title)


func chosen() -> Dictionary:
	return _versions[selected] if selected >= 0 else {}


## Those that have more of the taste than the result, and break the promise.
func _bolder(run: Run, trades: Array) -> Array[Dictionary]:
	var results := trades.filter(func(trade: Dictionary) -> bool: return trade.is_result)
	var least: float = results[0].style + 0.05 if results else 0.05
	var bolder: Array[Dictionary] = []
	for trade: Dictionary in trades:
		if trade.style > least:
			var shares := [Wording.percent(trade.style), Wording.percent(trade.task_kept)]
			var file := run.folder.path_join("candidates").path_join(Run.file_name(trade.policy))
			bolder.append({"title": "%s of the taste, %s of the task" % shares, "file": file})
	return bolder
