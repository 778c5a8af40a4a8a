@tool
extends RefCounted
## Commands advise their flags, which the panel does not have. This says what to do here instead.

const TRAIN_FIRST := "train it on the Train page, and press Use This Policy"
const INSTEAD: Dictionary[String, String] = {
	"pass --run or --policy, or set trained_policy": TRAIN_FIRST,
	"train or clone one first, then pass --policy or set the agent's trained_policy": TRAIN_FIRST,
	"lower clip_steps, or pass --clip-steps": "lower clip_steps on a TrajectoryRecorder",
	", or pass --episode-limit": "",
	"choose one with --behavior": "choose one of them",
	"cannot use --workers": "cannot use more than one worker",
	"try --workers ": "raise the workers to ",
	"give it again with --reward-model": "start a new run",
	"raise --steps to ": "train it on the Train page to ",
}


static func of(text: String) -> String:
	for advice in INSTEAD:
		text = text.replace(advice, INSTEAD[advice])
	return text
