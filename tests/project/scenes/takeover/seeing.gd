extends "newer.gd"
## Sees the mark only in a viewport of its own, and gives the picture as that tool's sensors do.

var viewport = SubViewport.new()
var bar = ColorRect.new()


func _ready():
	super()
	viewport.size = Vector2i(16, 12)
	viewport.render_target_update_mode = SubViewport.UPDATE_WHEN_PARENT_VISIBLE
	bar.size = Vector2(8, 12)
	viewport.add_child(bar)
	add_child(viewport)


func move_mark():
	super()
	bar.position.x = 8.0 if mark > 0.0 else 0.0


func get_obs_space():
	return {"camera_2d": {"size": [3, 12, 16], "space": "box"}}


func get_obs():
	calls.append("obs")
	return {"camera_2d": viewport.get_texture().get_image().get_data().hex_encode()}
