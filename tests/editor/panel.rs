use crate::desktop::Desktop;
use crate::project::{
    FORAGER, GUARD, NO_AGENT, Project, files_in, written_choices, written_labels,
};
use crate::window::Window;
use knack_tests::root;

const QUESTION: &str = "Which [b]guard[/b] is a bit sneakier?";

#[track_caller]
fn expect_count(editor: &Window, count: usize) {
    let wanted = format!("{count} label");
    editor.wait_for("Statistics", |line| line["text"].as_str().unwrap().starts_with(&wanted));
}

#[test]
fn labels_given_by_mouse_and_key_are_there_after_a_restart() {
    let project = Project::copy_examples();
    let library = project.folder.join("knack_library");
    project.record(GUARD, &library);
    let desktop = Desktop::start(&project.sandbox);
    let editor = project.open_editor(&desktop, NO_AGENT);

    editor.open_page("Compare");
    editor.expect_two_clips_playing();
    let [_, _, width, height] = editor.area("ViewA");
    assert!(width >= 300 && height >= 200, "a view is only {width} by {height}");

    editor.press("Left");
    expect_count(&editor, 1);
    assert_eq!(written_choices(&library), ["a"]);
    editor.click("Answers/B");
    editor.press("Down");
    expect_count(&editor, 3);

    editor.press("z");
    expect_count(&editor, 2);
    editor.hold("Right");
    assert_eq!(written_choices(&library), ["a", "b", "tie", "b"], "a held key answers once");
    let labels = written_labels(&library);
    assert_eq!([&labels[2]["a"], &labels[2]["b"]], [&labels[3]["a"], &labels[3]["b"]]);

    // The question has the letters of every answer.
    editor.click("Question");
    editor.input(&["type", QUESTION]);
    editor.press("Return");
    editor.wait_for_focus("Comparison");
    editor.click("SceneTreeEditor");
    editor.press("Left");
    assert_eq!(written_labels(&library).len(), 4, "a key that was meant for elsewhere labelled");
    editor.click("Answers/A");
    editor.click("Answers/Tie");
    editor.click("Answers/Undo");
    expect_count(&editor, 4);
    assert_eq!(written_labels(&library)[4]["question"], QUESTION);
    editor.quit_with("ctrl+q");

    let editor = project.open_editor(&desktop, NO_AGENT);
    editor.open_page("Compare");
    expect_count(&editor, 4);
    editor.wait_for_text("Question", QUESTION);
    editor.expect_playing("ViewA");
    editor.quit_with("ctrl+q");
}

#[test]
fn the_empty_panel_of_a_new_project_records_the_open_scene_or_says_why_not() {
    let project = Project::copy_examples();
    std::fs::remove_dir_all(project.folder.join(".godot")).unwrap();
    let desktop = Desktop::start(&project.sandbox);

    let editor = project.open_editor(&desktop, NO_AGENT);
    editor.open_page("Compare");
    editor.wait_for_text("EmptyState/Heading", "No clips yet");
    editor.click("RecordScene");
    editor.wait_for_text("Status/Message", "RLAgent");
    editor.quit_with("ctrl+q");

    let editor = project.open_editor(&desktop, FORAGER);
    editor.open_page("Compare");
    editor.click("RecordScene");
    editor.wait_for_text("Status/Message", "Added 60 clips");
    editor.expect_two_clips_playing();

    editor.click("Clips");
    editor.wait_for_text("Range", "of 60");
    editor.expect_playing("View");
    editor.quit_with("ctrl+q");
}

#[test]
fn advice_is_given_in_the_panels_own_words() {
    const LIKE_ADVICE: &str = "choose one with --behavior";
    let project = Project::copy_examples();
    project.write_untrained_level();
    project.write("level.tscn", &project.read("level.tscn").replace("Player", LIKE_ADVICE));
    let desktop = Desktop::start(&project.sandbox);
    let editor = project.open_editor(&desktop, "res://level.tscn");
    editor.open_page("Compare");
    editor.click("RecordScene");
    editor.wait_for_text("Status/Message", "\"default\"; train it on the Train page");
    editor.wait_for_text("Status/Message", LIKE_ADVICE);
    editor.quit_with("ctrl+q");
}

#[test]
fn each_advice_that_the_panel_rewords_is_still_given() {
    let read = |path| std::fs::read_to_string(path).unwrap();
    let sources: String = files_in(&root().join("rust"), "rs").into_iter().map(read).collect();
    let table = read(root().join("addons/knack/editor/panel_words.gd"));
    let advice = table.lines().filter_map(|line| line.strip_prefix("\t\"")?.split_once("\":"));
    let found: Vec<_> = advice.map(|(advice, _)| (advice, sources.contains(advice))).collect();
    assert!(!found.is_empty() && found.iter().all(|(_, is_given)| *is_given), "{found:#?}");
}
