//! The reports of an earlier version still show, and those of a later one say what they are.

use crate::desktop::Desktop;
use crate::project::Project;
use knack_tests::root;
use std::fs;
use std::path::Path;

const SCENE: &str = "res://examples/shortcut/shortcut.tscn";
const AUDITS: &str = "data/godot/app_userdata/Knack examples/knack/audits";

fn put(fixture: &str, version: u32, folder: &Path) {
    let path = root().join("tests/fixtures/reports_v1").join(fixture);
    let mut report: serde_json::Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    report["version"] = version.into();
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join(fixture), report.to_string()).unwrap();
}

#[test]
fn a_status_and_an_audit_of_version_1_show_and_newer_ones_are_named() {
    let project = Project::copy_examples();
    let desktop = Desktop::start(&project.sandbox);
    for (version, status, audit) in [
        (1, ["Progress", "Finished"], ["Finding", "never paid"]),
        (99, ["Warnings", "update Knack"], ["Notice/Explanation", "update Knack"]),
    ] {
        put("status.json", version, &project.folder.join("runs/shortcut"));
        put("audit.json", version, &project.sandbox.path(AUDITS).join("shortcut"));
        let editor = project.open_editor(&desktop, SCENE);
        for (page, [control, text]) in [("Train", status), ("Audit", audit)] {
            editor.open_page(page);
            editor.wait_for_text(control, text);
        }
        editor.quit_with("ctrl+q");
    }
}
