//! What the editor shows of Knack's nodes: gizmos, and configuration warnings.

use crate::desktop::Desktop;
use crate::project::Project;

const SCENE: &str = r#"[gd_scene format=3]
[node name="Level" type="Node2D"]
[node name="Agent" type="RLAgent" parent="."]
[node name="Rays" type="KnackRaySensor" parent="Agent"]
[node name="Rule" type="KnackRule" parent="Agent" node_paths=PackedStringArray("source")]
source = NodePath("../../Flag")
signal_name = "redy"
[node name="Goal" type="HerGoalEnv" parent="Agent" node_paths=PackedStringArray("achieved_goal_node", "desired_goal_node")]
achieved_goal_node = NodePath("../..")
desired_goal_node = NodePath("../../Flag")
tolerance = 80.0
[node name="Flag" type="Marker2D" parent="."]
"#;
const ROW_HEIGHT: i64 = 17;

#[test]
fn selected_nodes_are_drawn_and_broken_ones_name_the_fix() {
    let project = Project::copy_examples();
    project.write("level.tscn", SCENE);
    let desktop = Desktop::start(&project.sandbox);
    let editor = project.open_editor(&desktop, "res://level.tscn");
    let [left, top, width, _] = editor.area("SceneTreeEditor/Tree");
    let click_row = |row: i64, x: i64| {
        let y = top + ROW_HEIGHT * row + 2 * ROW_HEIGHT / 3;
        editor.input(&["mousemove", &(left + x).to_string(), &y.to_string(), "click", "1"]);
    };
    let view = || desktop.picture(editor.area("CanvasItemEditorViewport"));

    click_row(3, width / 2);
    let bare = view();
    for (row, gizmo) in [(2, "the rays"), (4, "the tolerance")] {
        click_row(row, width / 2);
        editor.wait_until(gizmo, || view().differs_from(&bare));
        click_row(3, width / 2);
        editor.wait_until("the gizmo to go", || !view().differs_from(&bare));
    }
    for (row, fix) in [(1, "add a KnackAction"), (3, "is not a signal of Flag")] {
        click_row(row, width - 10);
        editor.wait_for_text("SceneTreeEditor/AcceptDialog/Label", fix);
        editor.press("Return");
    }
    editor.quit_with("ctrl+q");
}
