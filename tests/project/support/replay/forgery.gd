extends RefCounted
## Writes stages and tracks by hand, in the layout of docs/replay.md.

var resources = []
var nodes = [[null, "Node2D", {}]]
var channels = []
var replay_scene = null
var version = 1


## Stands for a resource where a value is due.
class Reference:
	var index

	func _init(resource_index):
		index = resource_index


## Stands for bytes that claim to be a plain value.
class Raw:
	var bytes

	func _init(content):
		bytes = content


## `content` is a path, or a class and its properties.
func resource(content, properties = {}):
	resources.append([content, properties])
	return Reference.new(resources.size() - 1)


func node(node_class, properties = {}, parent = 0):
	nodes.append([parent, node_class, properties])
	return nodes.size() - 1


func track(node_index, property, value):
	channels.append([node_index, property, value])


func stage_body():
	var out = StreamPeerBuffer.new()
	out.put_u32(resources.size())
	for entry in resources:
		var is_path = "/" in entry[0]
		out.put_u8(0 if is_path else 1)
		out.put_utf8_string(entry[0])
		if not is_path:
			_put_properties(out, entry[1])
	out.put_u32(nodes.size())
	for index in nodes.size():
		out.put_u8(int(nodes[index][0] != null))
		if nodes[index][0] != null:
			out.put_u32(nodes[index][0])
		out.put_utf8_string("Node%d" % index)
		out.put_u32(index)
		out.put_utf8_string(nodes[index][1])
		_put_properties(out, nodes[index][2])
	out.put_u8(0)
	for number in [640, 360, 0, 0, 0, 1]:
		out.put_float(number)
	out.put_u32(1)
	out.put_u8(0)
	out.put_u32(0)
	out.put_u8(int(replay_scene != null))
	if replay_scene != null:
		out.put_utf8_string(replay_scene)
	return out.data_array


func tracks_body():
	var out = StreamPeerBuffer.new()
	for number in [0, 0, 1, 0, nodes.size()]:
		out.put_u32(number)
	for _node in nodes:
		out.put_u32(0)
		out.put_u32(1)
	out.put_u8(0)
	for number in [0, 0, channels.size()]:
		out.put_u32(number)
	for channel in channels:
		out.put_u32(channel[0])
		out.put_utf8_string(channel[1])
		out.put_u32(1)
		out.put_u32(0)
		_put_value(out, channel[2])
	return out.data_array


func seal(mark, body):
	var out = StreamPeerBuffer.new()
	out.put_data(mark.to_ascii_buffer())
	out.put_u32(version)
	out.put_u32(body.size())
	out.put_data(body.compress(FileAccess.COMPRESSION_ZSTD))
	return out.data_array


func show_in(replay):
	return replay.load_footage(seal("KNST", stage_body()), seal("KNTR", tracks_body()))


func _put_properties(out, properties):
	out.put_u32(properties.size())
	for key in properties:
		out.put_utf8_string(key)
		_put_value(out, properties[key])


func _put_value(out, value):
	if value is Reference:
		out.put_u8(2)
		out.put_u32(value.index)
	elif value is Array:
		out.put_u8(3)
		out.put_u32(value.size())
		for item in value:
			_put_value(out, item)
	elif value is Dictionary:
		out.put_u8(4)
		out.put_u32(value.size())
		for key in value:
			_put_value(out, key)
			_put_value(out, value[key])
	else:
		var bytes = value.bytes if value is Raw else var_to_bytes(value)
		out.put_u8(1)
		out.put_u32(bytes.size())
		out.put_data(bytes)
