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

#[test]
fn selected_nodes_are_drawn_and_broken_ones_name_the_fix() {
    let project = Project::copy_examples();
    project.write("level.tscn", SCENE);
    let desktop = Desktop::start(&project.sandbox);
    let editor = project.open_editor(&desktop, "res://level.tscn");
    let view = || desktop.picture(editor.area("CanvasItemEditorViewport"));

    editor.click_scene_row(3, "1");
    let bare = view();
    for (row, gizmo) in [(2, "the rays"), (4, "the tolerance")] {
        editor.click_scene_row(row, "1");
        editor.wait_until(gizmo, || view().differs_from(&bare));
        editor.click_scene_row(3, "1");
        editor.wait_until("the gizmo to go", || !view().differs_from(&bare));
    }
    for (row, fix) in [(1, "add a KnackAction"), (3, "is not a signal of Flag")] {
        editor.click_scene_row_at(row, 0.95, "1");
        editor.wait_for_text("SceneTreeEditor/AcceptDialog/Label", fix);
        editor.press("Return");
    }
    editor.quit_with("ctrl+q");
}
