extends SceneTree
## Prints a line for each class, method, property, signal and constant of the extension.

const NOT_A_PROPERTY = PROPERTY_USAGE_GROUP | PROPERTY_USAGE_SUBGROUP | PROPERTY_USAGE_CATEGORY
const INTERNAL = [
	"CopyEnd",
	"CopyStart",
	"ErrorListener",
	"PolicyLoader",
	"PolicySaver",
	"Probe",
	"Stepper",
	"SyncPlace",
	"TickEnd"
]


func _initialize():
	for type in ClassDB.get_class_list():
		var is_ours = ClassDB.class_get_api_type(type) == ClassDB.API_EXTENSION
		if is_ours and type.trim_prefix("Knack") not in INTERNAL:
			list(type)
	quit()


func list(type):
	var lines = [" extends " + ClassDB.get_parent_class(type)]
	for method in ClassDB.class_get_method_list(type, true):
		lines.append(".%s -> %s" % [signature(method), type_of(method.return)])
	for declared in ClassDB.class_get_signal_list(type, true):
		lines.append(" signal " + signature(declared))
	for property in ClassDB.class_get_property_list(type, true):
		if not property.usage & NOT_A_PROPERTY:
			lines.append(".%s: %s" % [property.name, type_of(property)])
	for constant in ClassDB.class_get_integer_constant_list(type, true):
		lines.append(".%s = %d" % [constant, ClassDB.class_get_integer_constant(type, constant)])
	for line in lines:
		print("api: ", type, line)


func signature(method):
	var types = method.args.map(type_of)
	for index in method.default_args.size():
		types[-1 - index] += "?"
	return "%s(%s)" % [method.name, ", ".join(types)]


func type_of(value):
	if value.type == TYPE_NIL:
		return "Variant" if value.usage & PROPERTY_USAGE_NIL_IS_VARIANT else "void"
	return String(value.class_name) if value.class_name else type_string(value.type)
