//! Does for on-screen notifiers and enablers what the renderer does as it draws a frame.

use godot::classes::node::ProcessMode;
use godot::classes::{RenderingServer, VisibleOnScreenNotifier2D, VisibleOnScreenNotifier3D};
use godot::prelude::*;
use knack_play::attached::Link;
use knack_play::engine;
use std::cell::RefCell;

/// By an enabler's `enable_mode`.
const ENABLED: [ProcessMode; 3] =
    [ProcessMode::INHERIT, ProcessMode::ALWAYS, ProcessMode::WHEN_PAUSED];

/// With whether each is on the screen. In the order of their coming, so that runs repeat.
#[derive(Default)]
pub struct Notifiers(RefCell<Vec<(InstanceId, bool)>>);

impl Notifiers {
    pub fn note(&self, node: &Gd<Node>) {
        if node.is_class("VisibleOnScreenNotifier2D") || node.is_class("VisibleOnScreenNotifier3D")
        {
            if engine::is_unseen() {
                keep_from_renderer(node);
            }
            let mut notifiers = self.0.borrow_mut();
            notifiers.retain(|(id, _)| *id != node.instance_id());
            notifiers.push((node.instance_id(), false));
        }
    }

    pub fn are_any(&self) -> bool {
        !self.0.borrow().is_empty()
    }

    /// Call when a frame would be drawn.
    pub fn tell(&self) {
        let in_tree = |id| Link(Some(id)).in_tree();
        let mut changes = Vec::new();
        self.0.borrow_mut().retain_mut(|(id, was_on_screen)| {
            let Some(is_on_screen) = in_tree(*id).map(is_on_screen) else { return false };
            if std::mem::replace(was_on_screen, is_on_screen) != is_on_screen {
                changes.push((*id, is_on_screen));
            }
            true
        });
        // The renderer tells those in 2D first.
        changes.sort_by_key(|(id, _)| in_tree(*id).is_some_and(|node| node.is_class("Node3D")));
        for (id, is_on_screen) in changes {
            let signal = if is_on_screen { "screen_entered" } else { "screen_exited" };
            if let Some(mut notifier) = in_tree(id) {
                notifier.emit_signal(signal, &[]);
            }
            // A handler may have freed it.
            in_tree(id).iter().for_each(|notifier| enable(notifier, is_on_screen));
        }
    }
}

/// The renderer draws only what cameras see, and would take that for the screen.
fn keep_from_renderer(notifier: &Gd<Node>) {
    let (mut server, nobody) = (RenderingServer::singleton(), Callable::invalid());
    if let Ok(flat) = notifier.clone().try_cast::<VisibleOnScreenNotifier2D>() {
        server.canvas_item_set_visibility_notifier(
            flat.get_canvas_item(),
            false,
            Rect2::default(),
            &nobody,
            &nobody,
        );
    } else if let Ok(solid) = notifier.clone().try_cast::<VisibleOnScreenNotifier3D>() {
        server.visibility_notifier_set_callbacks(solid.get_base(), &nobody, &nobody);
    }
}

fn enable(notifier: &Gd<Node>, is_on_screen: bool) {
    if !notifier.get_class().begins_with("VisibleOnScreenEnabler") {
        return;
    }
    let path = notifier.get("enable_node_path").try_to::<NodePath>().ok();
    let mode = notifier.get("enable_mode").try_to::<u8>().ok();
    let mode = mode.and_then(|mode| ENABLED.get(usize::from(mode))).filter(|_| is_on_screen);
    if let Some(mut node) = path.and_then(|path| notifier.get_node_or_null(&path)) {
        node.set_process_mode(mode.copied().unwrap_or(ProcessMode::DISABLED));
    }
}

fn is_on_screen(notifier: Gd<Node>) -> bool {
    match notifier.try_cast() {
        Ok(flat) => is_in_view(&flat),
        Err(other) => other.try_cast().is_ok_and(|solid| is_in_frustum(&solid)),
    }
}

fn is_in_view(notifier: &Gd<VisibleOnScreenNotifier2D>) -> bool {
    // The renderer takes the node's origin in as well.
    let area = notifier.get_rect().abs().expand(Vector2::ZERO);
    let area = notifier.get_global_transform_with_canvas() * area;
    notifier.is_visible_in_tree() && notifier.get_viewport_rect().intersects(area)
}

fn is_in_frustum(notifier: &Gd<VisibleOnScreenNotifier3D>) -> bool {
    let Some(camera) = notifier.get_viewport().and_then(|it| it.get_camera_3d()) else {
        return false;
    };
    let bounds = notifier.get_global_transform() * notifier.get_aabb();
    let reaches_inside = |plane: Plane| plane.distance_to(bounds.get_support(-plane.normal)) < 0.0;
    notifier.is_visible_in_tree()
        && notifier.get_layer_mask() & camera.get_cull_mask() != 0
        && camera.get_frustum().iter_shared().all(reaches_inside)
}
