//! The panel on a game that was written for Godot RL Agents.

use crate::desktop::Desktop;
use crate::project::Project;
use knack_tests::{Launch, root};

const SCENE: &str = "res://game.tscn";
const GAME: &str = r#"[gd_scene format=3]
[ext_resource type="Script" path="res://takeover/newer.gd" id="1"]
[ext_resource type="Script" path="res://takeover/slow_sync.gd" id="2"]
[sub_resource type="GDScript" id="game"]
script/source = "extends Node2D
var ticked_at = -1
var variant = ''
"
[node name="Game" type="Node2D"]
script = SubResource("game")
[node name="Controller" type="Node2D" parent="."]
script = ExtResource("1")
[node name="Sync" type="Node" parent="."]
script = ExtResource("2")
action_repeat = 3
"#;

#[test]
fn the_train_page_trains_it_and_adds_the_node_that_plays_it() {
    let project = Project::unzip_addon();
    let scripts = project.folder.join("takeover");
    project
        .sandbox
        .copy_in(&root().join("tests/project/scenes/takeover"), scripts.to_str().unwrap());
    project.write("game.tscn", GAME);
    let desktop = Desktop::start(&project.sandbox);
    let editor = project.open_editor(&desktop, SCENE);
    editor.open_page("Train");
    editor.fill("Steps", "15000");
    editor.click("TrainRun");
    editor.wait_for_text("Pace", "sets the pace");
    editor.click("UseThisPolicyRun");
    editor.wait_for_text("Status/Message", "1 agent");
    editor.press("ctrl+s");
    editor.wait_until("the node", || project.read("game.tscn").contains("type=\"KnackSync\""));
    editor.quit_with("ctrl+q");

    let eval = [SCENE, "--", "--knack", "eval", "--json"];
    let score = project.sandbox.godot(&project.folder).args(eval).succeed().json();
    assert!(score["mean_return"].as_f64() > Some(1.5), "{score}");
}
