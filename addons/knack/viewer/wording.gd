@tool
extends RefCounted
## A library's statistics, in words.

const DEFAULT_QUESTION := "Which looks better?"


static func counted(count: int, noun: String) -> String:
	return "%d %s%s" % [count, noun, "" if count == 1 else "s"]


static func summary(statistics: Dictionary) -> String:
	var parts: PackedStringArray = [counted(statistics.labels, "label")]
	if statistics.requested > 0:
		parts.append("%d wanted" % statistics.requested)
	if statistics.pairs_per_hour > 0:
		parts.append("%d pairs/hour" % roundi(statistics.pairs_per_hour))
	if statistics.shared_pairs > 0:
		parts.append("%s agreement" % _percent(statistics.agreement))
	return " · ".join(parts)


static func details(statistics: Dictionary) -> String:
	var lines: PackedStringArray = [
		"%s, %d by you." % [counted(statistics.labels, "label"), statistics.own_labels]
	]
	if statistics.requested > 0:
		lines.append("Training is waiting for %s." % counted(statistics.requested, "pair"))
	if statistics.shared_pairs > 0:
		var shared := counted(statistics.shared_pairs, "shared pair")
		var agreement := _percent(statistics.agreement)
		lines.append("%d people agree on %s of %s." % [statistics.people, agreement, shared])
	else:
		lines.append("Agreement shows once two people have labelled the same pair.")
	if statistics.judge_pairs > 0:
		var judged := counted(statistics.judge_pairs, "pair")
		var agreement := _percent(statistics.judge_agreement)
		lines.append("The judge agrees with people on %s of %s." % [agreement, judged])
	return "\n".join(lines)


static func sentence(text: String) -> String:
	return text.left(1).to_upper() + text.substr(1) + ("" if text.right(1) in ".?!" else ".")


static func _percent(share: float) -> String:
	return "%d%%" % roundi(100.0 * share)
