extends "../case.gd"
## Records an arena through a TrajectoryRecorder, and holds its replay against what it was.

const SQUARES = preload("squares.svg")
const FRAME_SECONDS = 1.0 / 30.0
const COMPARED = [
	"global_transform", "visible", "modulate", "frame", "animation", "flip_h", "text", "size"
]

## What the arena was like in each recorded frame, by path.
var snapshots = []
var replay = KnackReplay.new()
var viewport = SubViewport.new()
var _libraries = 0


func _init():
	viewport.own_world_3d = true
	viewport.size = Vector2i(500, 200)
	viewport.add_child(replay)
	add_child(viewport)


func add(parent, node, node_name, properties = {}):
	node.name = node_name
	for key in properties:
		node.set(key, properties[key])
	parent.add_child(node)
	return node


## Makes the nodes so far count as those of a scene file.
func own_all(arena):
	for node in arena.find_children("*", "", true, false):
		node.owner = arena


## Calls `change` with 1, 2, 3... to make each frame after the first. Returns the clips.
func record(arena, body, change, options = {}, count = 1):
	snapshots.clear()
	_libraries += 1
	var agent = probe({"name": "Agent", "decision_period": 2}, body)
	agent.observation = func(_agent):
		snapshots.append(snapshot(arena))
		return [float(snapshots.size())]
	agent.on_act = func(_agent): change.call(agent.actions.size())
	var recorder = TrajectoryRecorder.new()
	var settings = {"agent": agent, "arena": arena, "clip_steps": 10}
	add(self, recorder, "Recorder", settings.merged(options, true))
	recorder.library = "user://library_%d" % _libraries
	var ids = []
	recorder.clip_saved.connect(func(id): ids.append(id))
	record_for(recorder, 100 * count)
	await until(func(): return ids.size() >= count)
	var library = KnackLibrary.open(recorder.library)
	recorder.free()
	agent.free()
	return ids.slice(0, count).map(library.load_clip)


func show_recording(arena, body, change, options = {}):
	var clips = await record(arena, body, change, options)
	check_equal(replay.load_clip(clips[0]), "")


func stages_of_last_library():
	return DirAccess.get_files_at("user://library_%d/stages" % _libraries)


func snapshot(arena):
	var nodes = {}
	var waiting = [arena]
	while waiting:
		var node = waiting.pop_front()
		waiting.append_array(node.get_children())
		var state = {}
		for property in COMPARED:
			if property in node:
				state[property] = node.get(property)
		if node is TileMapLayer:
			state.cells = {}
			for cell in node.get_used_cells():
				state.cells[cell] = node.get_cell_atlas_coords(cell)
		if node is Skeleton3D and node.get_bone_count() > 0:
			state.tip = node.get_bone_global_pose(node.get_bone_count() - 1)
		nodes[str(arena.get_path_to(node))] = state
	return nodes


## Goes through the frames forwards and then backwards, as a person who scrubs would.
func check_every_frame(first = 0):
	var frames = range(roundi(replay.get_duration() / FRAME_SECONDS) + 1)
	check_equal(frames.size(), 11)
	for frame in frames + range(frames.size() - 1, -1, -3):
		replay.seek(frame * FRAME_SECONDS)
		var shown = snapshot(replay.get_stage())
		var recorded = snapshots[first + frame]
		check_equal(shown.keys(), recorded.keys())
		for path in shown:
			for key in shown[path]:
				var was = recorded.get(path, {}).get(key)
				var now = shown[path][key]
				var is_pose = now is Transform2D or now is Transform3D
				var what = "frame %d, %s:%s is %s, not %s" % [frame, path, key, now, was]
				check(now.is_equal_approx(was) if is_pose else now == was, what)


func shown(path):
	return replay.get_stage().get_node(path)
