//! Follows a change of the tree's scene, so that a reload restarts only the arena that asked for it.
//!
//! The engine takes the old scene out within the game's call, and adds the new one at the end of the
//! frame. Only then is it known whether the new scene is the same.

use super::caller::Stack;
use super::tiling::Tiling;
use super::{State, is_headless_command};
use godot::classes::Engine;
use godot::classes::node::InternalMode;
use godot::prelude::*;
use knack_play::attached::Link;
use knack_play::session::Session;
use knack_play::{diagnostics, engine};
use std::rc::Rc;

#[derive(Clone, Copy)]
pub struct Change {
    /// The frame of the last call.
    frame: u64,
    /// The scene or the stand-in that this call took out.
    removed: Link,
    stand_in: Link,
}

impl State {
    pub fn is_reloading(&self) -> bool {
        self.change.get().is_some()
    }

    pub fn watch_current_scene(self: &Rc<Self>) {
        let Some(mut tree) = engine::scene_tree() else { return };
        let Some(scene) = tree.get_current_scene() else { return };
        let link = Link::to(Some(scene.clone()));
        let before = self.watched_scene.replace(Some(link));
        if before.is_none() {
            let state = self.clone();
            tree.connect(
                "scene_changed",
                &Callable::from_fn("scene_changed", move |_| state.finish_change()),
            );
        }
        if before != Some(link) {
            self.watch(scene);
        }
    }

    fn watch(self: &Rc<Self>, mut scene: Gd<Node>) {
        let (link, file) = (Link::to(Some(scene.clone())), scene.get_scene_file_path().to_string());
        let state = self.clone();
        scene.connect(
            "tree_exited",
            &Callable::from_fn("scene_left", move |_| state.begin_change(link, &file)),
        );
    }

    fn begin_change(self: &Rc<Self>, removed: Link, file: &str) {
        let (Some(mut tree), tilings) = (engine::scene_tree(), self.tilings()) else { return };
        let Some(mut root) = tree.get_root().filter(|root| root.is_inside_tree()) else { return };
        let is_freed = removed.node().is_none_or(|scene| scene.is_queued_for_deletion());
        if tilings.is_empty() || is_freed || tree.get_current_scene().is_some() {
            return;
        }
        // The engine frees only what its last call took out.
        let earlier = self.change.get().filter(|change| change.stand_in == removed);
        earlier.and_then(|change| change.removed.node()).iter_mut().for_each(|it| it.queue_free());

        let stack = Stack::with_variables();
        tilings.iter().for_each(|tiling| tiling.note_change(&stack));

        // With no current scene, the engine would refuse another arena's reload in this frame.
        let stand_in = is_headless_command().then(|| {
            let mut stand_in = Node::new_alloc();
            stand_in.set_name("KnackReloading");
            stand_in.set_scene_file_path(file);
            root.add_child_ex(&stand_in).internal(InternalMode::FRONT).done();
            tree.set_current_scene(&stand_in);
            self.watch(stand_in.clone());
            stand_in
        });
        let frame = Engine::singleton().get_process_frames();
        self.change.set(Some(Change { frame, removed, stand_in: Link::to(stand_in) }));
    }

    /// Call before the agents' step.
    pub fn follow_change(&self, session: &Session) {
        // A call late in one frame is carried out in the next. After that, no scene is coming.
        let frame = Engine::singleton().get_process_frames();
        match self.change.get() {
            Some(change) if frame > change.frame + 1 => _ = self.end_change(),
            Some(_) => self.tilings().iter().for_each(|tiling| tiling.stop_callers(session)),
            None => {}
        }
    }

    fn end_change(&self) -> Option<()> {
        self.change.take()?.stand_in.node().iter_mut().for_each(|stand_in| stand_in.queue_free());
        Some(())
    }

    fn finish_change(self: &Rc<Self>) {
        let Some(session) = self.end_change().and(Session::current()) else { return };
        self.watch_current_scene();
        for tiling in self.tilings() {
            if let Err(error) = self.hand_over(&session, &tiling) {
                diagnostics::report_fault(Some(&tiling.path), &error);
            }
        }
    }

    /// To the same tiler in the new scene. If there is none, the next tick frees the copies.
    fn hand_over(self: &Rc<Self>, session: &Session, tiling: &Rc<Tiling>) -> anyhow::Result<()> {
        let is_same = |tiler: &Gd<Node>| {
            tiler.get_path().to_string() == tiling.path
                && tiler
                    .get_owner()
                    .is_some_and(|it| it.get_scene_file_path() == tiling.file.as_str())
        };
        let Some(tiler) = self.take_waiting(is_same) else { return Ok(()) };
        let Some(main) = tiler.get_owner() else { return Ok(()) };
        tiling.stop_callers(session);
        self.watch_main_scene(tiling, main.clone());
        tiling.resume(&tiler, main, is_headless_command())
    }
}
