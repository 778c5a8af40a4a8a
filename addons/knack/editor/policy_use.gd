@tool
extends RefCounted
## Gives a run's policy to the open scene's agents, and says what came of it.

const OpenScene := preload("open_scene.gd")
const StatusBar := preload("status_bar.gd")
const Wording := preload("../viewer/wording.gd")


## The copy is saved beside `scene`, and named after it with `suffix`. So is each rung of `ladder`.
static func give(
	policy_file: String,
	scene: String,
	behavior: String,
	suffix: String,
	status_bar: StatusBar,
	ladder: Dictionary[String, String] = {}
) -> void:
	if OpenScene.path() != scene:
		status_bar.show_failure("Open %s, which this policy learned in." % scene)
		return
	var copy := OpenScene.save_beside(policy_file, suffix)
	var agents := OpenScene.learners_of(behavior)
	var rungs: PackedStringArray = []
	for rung in ladder:
		rungs.append(OpenScene.save_beside(ladder[rung], suffix + "-" + rung).get_file())
	if copy.is_empty() or "" in rungs:
		status_bar.show_failure("The policy could not be copied to %s." % scene.get_base_dir())
	elif agents.is_empty():
		status_bar.show_warning("Saved %s. The scene has no agent to give it to." % copy)
	else:
		OpenScene.assign(load(copy), agents)
		var counted := Wording.counted(agents.size(), "agent")
		var beside := " Beside it are %s." % ", ".join(rungs) if rungs else ""
		status_bar.show_success("Saved %s, and gave it to %s.%s" % [copy, counted, beside], true)
		# A text field would take the Ctrl+Z that is meant for this.
		status_bar.get_viewport().gui_release_focus()
