//! From the release zip to a trained character in an exported game, and the Train page's mishaps.

use crate::desktop::Desktop;
use crate::project::Project;
use crate::window::Window;
use knack_data::run_folder::RunFolder;
use knack_tests::export::write_preset;
use knack_tests::{Launch, from_script};
use serde_json::Value;

const SCENE: &str = "res://level.tscn";
const RUN: &str = "runs/level";

/// An empty project with the addon unzipped into it, and the tutorial's scene.
fn new_game() -> Project {
    let project = Project::unzip_addon();
    project.write_untrained_level();
    project.add_settings(&format!("[application]\nrun/main_scene=\"{SCENE}\""));
    project
}

fn charted_success(editor: &Window) -> Option<u32> {
    editor.find("SuccessChart/HBoxContainer/Latest")?["text"]
        .as_str()?
        .strip_suffix('%')?
        .parse()
        .ok()
}

fn train_across_a_restart<'a>(project: &Project, desktop: &'a Desktop) -> Window<'a> {
    let editor = project.open_editor(desktop, SCENE);
    editor.open_page("Train");
    editor.fill("Steps", "900000000");
    editor.click("TrainRun");
    editor.wait_for_text("Progress", "left");
    editor.wait_until("the chart to rise", || charted_success(&editor) >= Some(95));
    let rows = project.read(&format!("{RUN}/metrics.jsonl"));
    let rates = rows.lines().filter_map(|row| {
        serde_json::from_str::<Value>(row).ok()?["rollout/success_rate"].as_f64()
    });
    assert!(rates.reduce(f64::min).unwrap() < 0.7);
    assert!(desktop.picture(editor.area("SuccessChart")).shows_a_scene());
    editor.quit_with("ctrl+q");

    assert!(RunFolder::new(project.folder.join(RUN)).is_locked());
    let editor = project.open_editor(desktop, SCENE);
    editor.open_page("Train");
    editor.wait_for_text("Progress", "steps a second");
    editor.click("StopRun");
    editor.wait_for_text("Progress", "Stopped");
    // It is not this editor's child, so the page goes by the folder's lock, which it gives up first.
    editor.wait_until("the run's process to end", || project.commands() == 0);
    editor
}

fn resume_with_two_workers(project: &Project, editor: &Window) {
    editor.click("Workers");
    editor.input(&["key", "Down", "Down", "Down", "Return"]);
    editor.wait_for_text("Workers", "2 workers");
    editor.click("ResumeRun");
    editor.wait_for_text("Progress", "steps a second");
    assert_eq!(project.commands(), 2);
    editor.click("StopRun");
    editor.wait_for_text("Progress", "Stopped");
    assert_eq!(project.commands(), 0);
}

#[test]
fn a_designer_goes_from_the_zip_to_an_exported_game() {
    let project = new_game();
    let desktop = Desktop::start(&project.sandbox);
    let editor = train_across_a_restart(&project, &desktop);
    resume_with_two_workers(&project, &editor);

    editor.click("UseThisPolicyRun");
    editor.wait_for_text("Status/Message", "1 agent");
    for (keys, has_policy) in [("ctrl+s", true), ("ctrl+z", false), ("ctrl+shift+z", true)] {
        editor.press(keys);
        editor.press("ctrl+s");
        editor
            .wait_until(keys, || project.read("level.tscn").contains("level.knack") == has_policy);
    }
    editor.quit_with("ctrl+q");

    write_preset(&project.folder, "Linux", &from_script("GODOT_RELEASE_TEMPLATE"), "");
    let (sandbox, game) = (&project.sandbox, project.sandbox.path("game"));
    sandbox.godot(&project.folder).args(["--export-release", "Game"]).arg(&game).succeed();
    std::fs::remove_dir_all(&project.folder).unwrap();
    let eval = "--headless --fixed-fps 60 -- --knack eval --json".split(' ');
    let score = sandbox.command(&game).args(eval).succeed().json();
    assert!(score["success_rate"].as_f64().unwrap() > 0.9, "{score}");
}

#[test]
fn a_crash_shows_its_last_error_and_the_run_resumes() {
    const CRASHING: &str = r#"[sub_resource type="GDScript" id="crash"]
script/source = "extends Node2D
func _physics_process(_delta: float) -> void:
	if Engine.get_physics_frames() % 200 == 0 and FileAccess.file_exists('res://crash'):
		push_error('the floor gave way')
		OS.kill(OS.get_process_id())
"
[node name="Level" type="Node2D"]
script = SubResource("crash")"#;
    let project = Project::copy_examples();
    let example = project.read("examples/first_agent/first_agent.tscn");
    project
        .write("level.tscn", &example.replace("[node name=\"Level\" type=\"Node2D\"]", CRASHING));
    let desktop = Desktop::start(&project.sandbox);
    let editor = project.open_editor(&desktop, SCENE);
    editor.open_page("Train");
    editor.fill("Steps", "900000000");
    editor.click("TrainRun");
    editor.wait_for("WatchRun", |button| button["is_disabled"] == false);
    project.write("crash", "");
    editor.wait_for_text("Warnings", "the floor gave way");
    std::fs::remove_file(project.folder.join("crash")).unwrap();
    editor.click("ResumeRun");
    editor.wait_for_text("Progress", "steps a second");
    editor.click("StopRun");
    editor.wait_for_text("Progress", "Stopped");

    editor.press("ctrl+n");
    editor.wait_for_text("Notice/Explanation", "Open a level");
    editor.click("TrainRun");
    editor.wait_for_text("Status/Message", "Save the scene first");
    editor.quit_after_errors("ctrl+q", &["the floor gave way", "level.tscn::crash"]);
}

#[test]
fn an_addon_with_no_library_for_this_platform_says_so() {
    let project = Project::unzip_addon();
    std::fs::remove_dir_all(project.folder.join("addons/knack/bin")).unwrap();
    project.write("empty.tscn", "[gd_scene format=3]\n[node name=\"Empty\" type=\"Node2D\"]\n");
    let desktop = Desktop::start(&project.sandbox);
    let editor = project.open_editor(&desktop, "res://empty.tscn");
    editor.wait_for_text("KnackLibraryMissing/Label", "no library for Linux");
}
