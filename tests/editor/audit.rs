//! The Audit page.

use crate::desktop::Desktop;
use crate::project::Project;

const SCENE: &str = "res://examples/shortcut/shortcut.tscn";
const ARENA: &str = "examples/shortcut/arena.tscn";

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
