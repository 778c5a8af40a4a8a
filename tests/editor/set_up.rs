//! From a game that knows nothing of Knack to a policy that is evaluated and carried on, by clicks.

use crate::desktop::Desktop;
use crate::project::Project;

const SCENE: &str = "examples/hopper/cave.tscn";
const SCRIPT: &str = "examples/hopper/hero.gd";
const FOE: &str = "[gd_scene format=3]\n[node name=\"Foe\" type=\"Area2D\"]\ncollision_mask = 2\n";
const RESOURCES: &str = r#"[ext_resource type="Script" path="res://spawner.gd" id="spawner"]
[ext_resource type="PackedScene" path="res://foe.tscn" id="foe"]
"#;
const SPAWNER: &str = r#"[node name="Spawner" type="Node" parent="."]
script = ExtResource("spawner")
foe = ExtResource("foe")
"#;

#[test]
fn a_character_is_made_to_learn_and_its_run_is_evaluated_and_carried_on() {
    let project = Project::copy_examples();
    let script = project.read(SCRIPT);
    project.write("spawner.gd", "extends Node\n@export var foe: PackedScene\n");
    project.write("foe.tscn", FOE);
    let scene = project.read(SCENE).replacen("[ext_", &format!("{RESOURCES}[ext_"), 1);
    project.write(SCENE, &(scene + SPAWNER));
    let desktop = Desktop::start(&project.sandbox);
    let editor = project.open_editor(&desktop, &format!("res://{SCENE}"));
    editor.click_scene_row(2, "3");
    // The entry is the menu's last.
    editor.input(&["key", "Up", "Return"]);
    editor.area("WorthTouchFoe");
    editor.click("WorthTouchGem");
    editor.input(&["key", "Down", "Down", "Return"]);
    editor.wait_for_text("WorthTouchGem", "Good");
    editor.fill("SetUp/VBoxContainer/HBoxContainer/VBoxContainer/HBoxContainer/Seconds", "4");
    editor.click("AddNodes");
    editor.wait_for_text("Status/Message", "Press Train");
    for (keys, has_nodes) in [("ctrl+s", true), ("ctrl+z", false), ("ctrl+shift+z", true)] {
        editor.press(keys);
        editor.press("ctrl+s");
        let parts = ["max_episode_steps = 60", "source_scene", "KnackRestart", "KnackArenaTiler"];
        let is_saved = || parts.iter().all(|part| project.read(SCENE).contains(part) == has_nodes);
        editor.wait_until(keys, is_saved);
    }

    editor.fill("Steps", "3000");
    editor.click("TrainRun");
    editor.wait_for_text("Progress", "Finished");
    editor.click("EvaluateRun");
    editor.wait_for_text("Evaluation/VBoxContainer/State", "Fresh episodes");
    editor.wait_for_text("Scores", "Policy, Random, Idle");
    editor.click("Close");
    editor.click("CarryOnRun");
    editor.wait_for_text("Warnings", "Dropped: nothing");
    editor.wait_for_text("Progress", "Finished");
    assert_eq!(project.read(SCRIPT), script);
    editor.quit_with("ctrl+q");
}
