@tool
extends RefCounted
## Reads the JSON files through which commands report to the editor.

const MAX_BYTES := 16 << 20


## Empty if there is no such file, or it is not whole. That of a newer Knack has only `problem`.
static func read(path: String, version: int) -> Dictionary:
	var file := FileAccess.open(path, FileAccess.READ)
	if file == null or file.get_length() > MAX_BYTES:
		return {}
	var json := JSON.new()
	if json.parse(file.get_as_text()) != OK:
		return {}
	var found: Variant = json.data.get("version") if json.data is Dictionary else null
	if found is float and found > version:
		var problem := "%s has format version %d, and this Knack reads up to %d; update Knack"
		return {"problem": problem % [path.get_file(), found, version]}
	return json.data if found is float else {}
