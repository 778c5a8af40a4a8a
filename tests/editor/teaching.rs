//! The Teach and Probe pages, on the pendulum with short rounds.

use crate::desktop::Desktop;
use crate::project::{Project, written_choices, written_labels};
use crate::window::Window;
use knack_data::library::{Library, LibraryFolder};
use knack_tests::Launch;
use serde_json::{Value, json};

const SCENE: &str = "examples/pendulum/lesson.tscn";
const BASELINE: &str = "examples/pendulum/pendulum.knack";
const TAUGHT: &str = "examples/pendulum/lesson-tuned.knack";
const RUN: &str = "runs/lesson-tuned";
const FIRST_ROUND: usize = 8;
/// One arena is an instance within an instance. The game dies once there is a file `res://crash`.
const LESSON: &str = r#"[gd_scene format=3]
[ext_resource type="PackedScene" path="res://examples/pendulum/arena.tscn" id="1"]
[ext_resource type="PackedScene" path="res://examples/pendulum/wing.tscn" id="2"]
[sub_resource type="GDScript" id="3"]
script/source = "extends Node2D
func _process(_delta: float) -> void:
	if Engine.get_process_frames() % 10 == 0 and FileAccess.file_exists('res://crash'):
		push_error('the floor gave way')
		OS.kill(OS.get_process_id())
"
[node name="Lesson" type="Node2D"]
script = SubResource("3")
[node name="Arena" parent="." instance=ExtResource("1")]
[node name="Wing" parent="." instance=ExtResource("2")]
position = Vector2(700, 0)
"#;
const WING: &str = r#"[gd_scene format=3]
[ext_resource type="PackedScene" path="res://examples/pendulum/arena.tscn" id="1"]
[node name="Wing" type="Node2D"]
[node name="Arena" parent="." instance=ExtResource("1")]
"#;
/// A balanced pendulum does not move a pixel, so this shows whether a clip is playing.
const VANE: &str = r#"[node name="Vane" type="Polygon2D" parent="."]
position = Vector2(220, 0)
polygon = PackedVector2Array(0, -12, 60, 0, 0, 12)
script = SubResource("turning")
"#;
const TURNING: &str = r#"[sub_resource type="GDScript" id="turning"]
script/source = "extends Polygon2D
func _physics_process(delta: float) -> void:
	rotate(2.0 * delta)
"
"#;

fn lesson() -> Project {
    let project = Project::copy_examples();
    let settings = format!(
        "[sub_resource type=\"KnackSettings\" id=\"short\"]\nfirst_round_labels = {FIRST_ROUND}\n\
        round_labels = 4\ndoubt_weak_model = false\nrollout_steps = 256\ncritic_warmup_steps = 256\nsnapshot_steps = 1024\n\
        {TURNING}[node"
    );
    let arena = project.read("examples/pendulum/arena.tscn").replacen("[node", &settings, 1);
    let arena = arena + "settings = SubResource(\"short\")\n" + VANE;
    project.write("examples/pendulum/arena.tscn", &arena);
    project.write("examples/pendulum/wing.tscn", WING);
    project.write(SCENE, LESSON);
    project
}

fn library(project: &Project) -> Library {
    Library::open(LibraryFolder::new(project.folder.join("knack_library")))
}

fn status(project: &Project) -> Value {
    serde_json::from_str(&project.read(&format!("{RUN}/status.json"))).unwrap()
}

/// Answers that many pairs, when `to_go` answers are wanted in all.
#[track_caller]
fn answer(editor: &Window, project: &Project, count: usize, to_go: usize) {
    let before = library(project).labels().len();
    for (answered, key) in ["Left", "Right"].iter().cycle().take(count).enumerate() {
        editor.wait_for_text("Statistics", &format!("{} to go", to_go - answered));
        editor.press(key);
    }
    let mut answered: Vec<_> =
        library(project).labels()[before..].iter().map(|label| label.pair()).collect();
    answered.sort();
    answered.dedup();
    assert_eq!(answered.len(), count);
}

fn teach_with_a_break(editor: &Window, project: &Project) {
    editor.open_page("Teach");
    editor.fill("Labels", "20");
    editor.fill("Steps", "3000");
    editor.fill("Tolerance", "50");
    editor.click("StartTeaching");
    editor.wait_for_text("State", "waits for labels");
    editor.wait_for_text("Labels", "0 of 20");
    editor.expect_playing("ViewA");
    editor.press("m");
    answer(editor, project, 1, 20);
    editor.wait_for_text("Statistics", "19 to go");
    editor.press("x");
    let labels = written_labels(&project.folder.join("knack_library"));
    assert!(labels[0]["moment"].is_number() && labels[1]["moment"].is_null());
    assert!(labels[1]["choice"] == "tie" && labels[1]["both_bad"] == true);
    answer(editor, project, FIRST_ROUND, 18);
    editor.wait_until("training", || status(project)["steps"].as_u64() > Some(256));
    editor.wait_for_text("State", "waits for labels");

    editor.click("Stop");
    editor.wait_for_text("State", "Stopped");
    let stopped_at = status(project)["steps"].as_u64().unwrap();
    assert!(stopped_at > 0 && project.commands() == 0);
    editor.wait_for_text("Report/Notice/Explanation", "not been verified");
    editor.click("Resume");
    answer(editor, project, 1, 10);

    editor.wait_for_text("Labels", "11 of 20");
    editor.click("EnoughLabels");
    editor.wait_for_text("State", "Finished");
    editor.wait_for_text("Steps", "3,000 of 3,000");
    assert!(status(project)["task"]["tolerance"] == 0.5);

    // Sides are random, so these labels cannot be relied on to provoke a warning, or a guess.
    let mut warned = status(project);
    let token = r#"{"behavior": "default", "words": "[b]calm[/b]", "chance": 1, "formula": {"signals": [], "terms": []}}"#;
    warned["guesses"] = json!([{"words": "[b]calm[/b]", "chance": 1, "token": token}]);
    (warned["warnings"], warned["task"]) = (vec!["It may be [b]gaming[/b]."].into(), Value::Null);
    project.write(&format!("{RUN}/status.json"), &warned.to_string());
    editor.open_page("Train");
    editor.wait_for_text("Warnings", "[b]gaming");
    editor.open_page("Teach");
    editor.wait_for_text("Summary/Warnings", "[b]gaming");
    editor.click("Guess1");
    editor.wait_for_text("Struck1", "not: [b]calm");
    assert!(project.read("knack_library/struck.json").contains("calm"));
    editor.click("Struck1");
    editor.wait_for_text("Guess1", "[b]calm");
}

fn roll_back(editor: &Window, project: &Project) {
    editor.click("Version");
    // From the top, Up wraps round to the earliest snapshot.
    for key in ["Home", "Up", "Return"] {
        editor.press(key);
    }
    editor.wait_for_text("Version", "Snapshot");
    editor.click("RollBack");
    editor.wait_until("the roll back", || project.commands() == 1);
    editor.wait_for_text("State", "Finished");
    let names = knack_infer::files::names_in(&project.folder.join(RUN));
    assert!(names.iter().any(|name| name.starts_with("rolled-back")), "{names:?}");
    assert_eq!(status(project)["wanted_labels"], 11);
}

/// The sides are random, so the wins are counted here: the new policy is recorded second.
fn test_blind(editor: &Window, project: &Project) {
    editor.wait_for_text("Pairs", "pairs");
    editor.fill("Pairs", "4");
    editor.click("BlindTest");
    answer(editor, project, 4, 4);
    let library = library(project);
    let won = library.labels().iter().rev().take(4).filter(|label| {
        let [a, b] = [label.a, label.b].map(|id| library.info(id).unwrap().recorded_at);
        (a > b) == (label.choice.preference() == Some(1.0))
    });
    editor
        .wait_for_text("Report/Notice/Explanation", &format!("wins {}% (likely", 25 * won.count()));
}

fn mark_the_favourite_as_wrong(editor: &Window, project: &Project) {
    let library = project.folder.join("knack_library");
    editor.click("Probe");
    editor.expect_playing("View");
    editor.click("Wrong");
    editor.wait_for_text("Wrong", "Take Back");
    assert_eq!(written_choices(&library).last().unwrap(), "wrong");
    let mark = written_labels(&library).pop().unwrap();
    assert_eq!(mark["a"], mark["b"]);
    editor.click("Teach");
}

fn use_the_policy(editor: &Window, project: &Project) {
    let bytes = |name: &str| std::fs::read(project.folder.join(name)).unwrap();
    let baseline = bytes(BASELINE);
    editor.click("UseThisPolicy");
    editor.wait_for_text("Status/Message", "2 agents");
    let offered = if status(project)["task"]["kept"].is_null() { "last" } else { "best" };
    assert!(bytes(TAUGHT) == bytes(&format!("{RUN}/default.{offered}.knack")));
    assert!(bytes(BASELINE) == baseline && bytes(TAUGHT) != baseline);

    editor.press("ctrl+s");
    editor.wait_until("the save", || project.read(SCENE).contains(TAUGHT));
    let score = |policy: &[&str]| {
        let eval = [&format!("res://{SCENE}"), "--", "--knack", "eval", "--json", "--episodes=2"];
        let mut command = project.sandbox.godot(&project.folder);
        command.args(eval).arg("--seed=1").args(policy).succeed().json()["mean_return"].take()
    };
    assert_eq!(score(&[]), score(&["--policy", &format!("res://{TAUGHT}")]));

    editor.settle();
    editor.press("ctrl+z");
    editor.press("ctrl+s");
    editor.wait_until("the undo", || !project.read(SCENE).contains(TAUGHT));
    assert!(!project.read(SCENE).contains("editable"));
}

fn crash(editor: &Window, project: &Project) {
    editor.click("TeachMore");
    editor.wait_for_text("State", "waits for labels");
    assert!(!library(project).requested_pairs().is_empty());
    project.write("crash", "");
    editor.wait_for_text("Status/Message", "the floor gave way");
    editor.wait_for_text("State", "Interrupted");
    assert!(library(project).requested_pairs().is_empty());
    std::fs::remove_file(project.folder.join("crash")).unwrap();
}

#[test]
fn a_designer_goes_once_round_the_loop() {
    let project = lesson();
    let desktop = Desktop::start(&project.sandbox);
    let editor = project.open_editor(&desktop, &format!("res://{SCENE}"));
    teach_with_a_break(&editor, &project);
    roll_back(&editor, &project);
    test_blind(&editor, &project);
    mark_the_favourite_as_wrong(&editor, &project);
    use_the_policy(&editor, &project);
    crash(&editor, &project);

    editor.click("Resume");
    editor.wait_for_text("Statistics", "to go");
    assert_eq!(project.commands(), 1);
    editor.quit_with("ctrl+q");
    assert_eq!(project.commands(), 0);
    assert_eq!(status(&project)["reason"], "stopped");
}
