extends "older.gd"

@export var control_mode := 0
@export var policy_name := "shared_policy"
@export var onnx_model_path := ""


func _init():
	order = ["obs", "info", "reward", "zero", "done"]


func get_info():
	calls.append("info")
	return {"is_success": was_right}
