//! The Audit page.

use crate::desktop::Desktop;
use crate::project::Project;

const SCENE: &str = "res://examples/shortcut/shortcut.tscn";
const ARENA: &str = "examples/shortcut/arena.tscn";
/// Holds its audit up until there is a file `res://crash`, and then dies.
const DOOMED: &str = r#"[gd_scene format=3]
[sub_resource type="GDScript" id="doom"]
script/source = "extends Node2D
func _ready() -> void:
	while not FileAccess.file_exists('res://crash'):
		OS.delay_msec(20)
	push_error('the floor gave way')
	OS.kill(OS.get_process_id())
"
[node name="Doomed" type="Node2D"]
script = SubResource("doom")
"#;

#[test]
fn the_audit_button_names_a_flaw_and_plays_it() {
    let project = Project::copy_examples();
    let lenient = project.read(ARENA).replace("is_at_the_door(body)", "body.position.x > 45");
    project.write(ARENA, &lenient);
    let desktop = Desktop::start(&project.sandbox);
    let editor = project.open_editor(&desktop, SCENE);
    editor.open_page("Audit");
    editor.wait_for_text("Notice/Heading", "Check the reward");
    editor.click("AuditScene");
    editor.wait_for_text("Finding", "counted as a success");
    editor.expect_playing("View");
    editor.quit_with("ctrl+q");
}

#[test]
fn a_failed_audit_is_not_taken_for_that_of_another_scene() {
    let project = Project::copy_examples();
    project.write("doomed.tscn", DOOMED);
    let desktop = Desktop::start(&project.sandbox);
    let editor = project.open_editor(&desktop, "res://doomed.tscn");
    editor.open_page("Audit");
    editor.click("AuditScene");
    editor.wait_for_text("Notice/Heading", "Auditing doomed.tscn");
    editor.press("ctrl+n");
    editor.area("Tab [empty]");
    editor.settle();
    project.write("crash", "");
    editor.wait_for_text("Status/Message", "Auditing doomed.tscn failed");
    editor.wait_for_text("Notice/Heading", "Check the reward");

    editor.click("Tab doomed");
    editor.click("AuditScene");
    editor.wait_for_text("Notice/Explanation", "the floor gave way");
    editor.quit_with("ctrl+q");
}
