@tool
extends RefCounted
## Commands advise their flags, which the panel does not have. This says what to do here instead.
##
## Advice ends its message, after any names and paths of the user's, so only an ending is replaced.

const TRAIN_FIRST := "train it on the Train page, and press Use This Policy"
const ENDINGS: Dictionary[String, String] = {
	"pass --run or --policy, or set trained_policy": TRAIN_FIRST,
	"train or clone one first, then pass --policy or set the agent's trained_policy": TRAIN_FIRST,
	"lower clip_steps, or pass --clip-steps": "lower clip_steps on a TrajectoryRecorder",
	"set max_episode_steps, or pass --episode-limit": "set max_episode_steps",
	"choose one with --behavior": "choose one of them",
	"cannot use --workers; set advantages to gae":
	"cannot use more than one worker; set advantages to gae",
	"train on from it with --start-from": "press Carry On to train on from it",
	"to go on after this edit, start a new run with --start-from":
	"to go on after this edit, press Carry On",
	"give it again with --reward-model": "start a new run",
	"raise --steps to find out.": "train it on the Train page to find out.",
	"raise --steps to see whether it finds a reward.":
	"train it on the Train page to see whether it finds a reward.",
}
## The advice on a run's pace holds no text of the user's, so these may stand anywhere in it.
const IN_PACE: Dictionary[String, String] = {
	"try --workers ": "raise the workers to ",
}


static func of(message: String) -> String:
	for advice in ENDINGS:
		if message.ends_with(advice):
			return message.trim_suffix(advice) + ENDINGS[advice]
	return message


static func of_pace(advice: String) -> String:
	for words in IN_PACE:
		advice = advice.replace(words, IN_PACE[words])
	return advice
