//! A scene with teams on the Train page: its rating, its tournament and its ladder.

use crate::desktop::Desktop;
use crate::project::Project;

#[test]
fn a_designer_trains_a_duel_and_gets_a_ladder() {
    let project = Project::copy_examples();
    let desktop = Desktop::start(&project.sandbox);
    let editor = project.open_editor(&desktop, "res://examples/duel/duel.tscn");
    editor.open_page("Train");
    editor.fill("Steps", "150000");
    editor.click("TrainRun");
    editor.wait_for_text("Ladder", "easy");
    editor.wait_for_text("Score", "where an untrained policy has 0");
    assert!(desktop.picture(editor.area("RatingChart")).shows_a_scene());
    assert!(editor.find("ReturnInTrainingChart").is_none());

    editor.click("EvaluateRun");
    editor.wait_for_text("Tournament/VBoxContainer/State", "A draw counts half");
    editor.click("Close");
    editor.click("UseThisPolicyRun");
    editor.wait_for_text("Status/Message", "duel-easy.knack");
    let read = |path: &str| std::fs::read(project.folder.join(path)).unwrap();
    assert_eq!(read("examples/duel/duel-medium.knack"), read("runs/duel/default.medium.knack"));
    editor.press("ctrl+s");
    editor.wait_until("the scene to be saved", || {
        project.read("examples/duel/duel.tscn").contains("duel-2.knack")
    });
    editor.quit_with("ctrl+q");
}
