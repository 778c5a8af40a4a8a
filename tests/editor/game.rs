use crate::desktop::Desktop;
use crate::project::{GUARD, Project, written_choices};
use crate::window::Window;
use knack_tests::export::write_preset;
use knack_tests::{Launch, from_script};

const PLAYTEST: &str = r#"[gd_scene format=3]
[ext_resource type="Script" path="res://addons/lookout/lookout.gd" id="1"]
[sub_resource type="GDScript" id="2"]
script/source = "extends PreferenceViewer
func _ready() -> void:
	get_tree().paused = true
func _input(event: InputEvent) -> void:
	if event.is_action('ui_cancel'):
		get_tree().quit()
"
[node name="Playtest" type="PreferenceViewer"]
process_mode = 3
anchor_right = 1.0
anchor_bottom = 1.0
question = "Which guard is more alert?"
script = SubResource("2")
[node name="Lookout" type="Node" parent="."]
script = ExtResource("1")
"#;

#[test]
fn a_playtester_labels_in_an_exported_game() {
    let project = Project::copy_examples();
    let sandbox = &project.sandbox;
    let library = sandbox.path("out/knack_library");
    project.record(GUARD, &library);
    project.write("playtest.tscn", PLAYTEST);
    project.add_settings("[application]\nrun/main_scene=\"res://playtest.tscn\"");
    write_preset(&project.folder, "Linux", &from_script("GODOT_RELEASE_TEMPLATE"), "");
    let executable = sandbox.path("out/game");
    sandbox.godot(&project.folder).args(["--export-release", "Game"]).arg(&executable).succeed();
    std::fs::remove_dir_all(&project.folder).unwrap();

    let desktop = Desktop::start(sandbox);
    let game = Window::open(&desktop, sandbox.command(&executable));
    game.wait_for_text("Question", "Which guard is more alert?");
    game.expect_two_clips_playing();
    game.press("Right");
    game.click("Answers/Skip");
    assert_eq!(written_choices(&library), ["b", "skip"]);
    game.quit_with("Escape");
}
