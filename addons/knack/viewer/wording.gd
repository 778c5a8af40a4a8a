@tool
extends RefCounted
## A library's statistics, in words.

const DEFAULT_QUESTION := "Which looks better?"


static func counted(count: int, noun: String) -> String:
	return "%d %s%s" % [count, noun, "" if count == 1 else "s"]


## With a comma between thousands.
static func grouped(number: int) -> String:
	return (
		str(number) if number < 1000 else "%s,%03d" % [grouped(floori(number / 1e3)), number % 1000]
	)


static func summary(statistics: Dictionary) -> String:
	var parts: PackedStringArray = [counted(statistics.labels, "label")]
	if not _by_judges(statistics).is_empty():
		parts[0] += " (%s)" % _by_judges(statistics)
	if statistics.requested > 0:
		parts.append("%d wanted" % statistics.requested)
	if statistics.pairs_per_hour > 0:
		parts.append("%d pairs/hour" % roundi(statistics.pairs_per_hour))
	if statistics.shared_pairs > 0:
		parts.append("%s agreement" % percent(statistics.agreement))
	if statistics.judge_pairs > 0:
		parts.append("judge agrees %s" % percent(statistics.judge_agreement))
	return " · ".join(parts)


static func details(statistics: Dictionary) -> String:
	var lines: PackedStringArray = [
		"%s, %d by you." % [counted(statistics.labels, "label"), statistics.own_labels]
	]
	if statistics.requested > 0:
		lines.append("Training is waiting for %s." % counted(statistics.requested, "pair"))
	if statistics.shared_pairs > 0:
		var shared := counted(statistics.shared_pairs, "shared pair")
		var agreement := percent(statistics.agreement)
		lines.append("%d people agree on %s of %s." % [statistics.people, agreement, shared])
	else:
		lines.append("Agreement shows once two people have labelled the same pair.")
	if statistics.judge_pairs > 0:
		var judged := counted(statistics.judge_pairs, "pair")
		var agreement := percent(statistics.judge_agreement)
		lines.append("The judge agrees with people on %s of %s." % [agreement, judged])
	elif not _by_judges(statistics).is_empty():
		lines.append("No pair has an answer from both the judge and a person yet.")
	return "\n".join(lines)


static func sentence(text: String) -> String:
	return text.left(1).to_upper() + text.substr(1) + ("" if text.right(1) in ".?!" else ".")


static func percent(share: float) -> String:
	return "%d%%" % roundi(100.0 * share)


static func _by_judges(statistics: Dictionary) -> String:
	var parts: PackedStringArray = []
	if statistics.script_labels > 0:
		parts.append("%d scripted" % statistics.script_labels)
	if statistics.model_labels > 0:
		parts.append("%d by a model" % statistics.model_labels)
	return ", ".join(parts)
