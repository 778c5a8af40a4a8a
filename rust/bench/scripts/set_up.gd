extends SceneTree
## Does what "Make This Character Learn" does, and saves the result as another scene.
## Arguments: SCENE BODY_PATH NEW_SCENE SECONDS, then any of EVENT=WORTH and -NODE_TO_UNTICK.

const SETUP := "res://addons/knack/editor/setup/"


func _initialize() -> void:
	var arguments := OS.get_cmdline_user_args()
	var events: GDScript = load(SETUP + "events.gd")
	var scene: Node = load(arguments[0]).instantiate(PackedScene.GEN_EDIT_STATE_MAIN)
	var plan: RefCounted = load(SETUP + "plan.gd").new(scene.get_node(arguments[1]), scene)
	plan.episode_seconds = float(arguments[3])
	var added := []
	for offer: RefCounted in plan.actions + plan.sensors + plan.events:
		for worth: String in events.Worth:
			if "%s=%s" % [offer.name, worth] in arguments:
				events.give_worth(offer, events.Worth[worth])
		offer.is_chosen = offer.is_chosen and "-" + offer.name not in arguments
		added.append(("" if offer.is_chosen else "-") + offer.name)
	plan.apply()
	var packed := PackedScene.new()
	var has_failed := packed.pack(scene) != OK or ResourceSaver.save(packed, arguments[2]) != OK
	print(JSON.stringify({"nodes": added, "notes": plan.notes}))
	scene.free()
	quit(int(has_failed))
