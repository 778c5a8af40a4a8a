//! Warns when an arena reaches past its own copy, to something that all arenas share.

use super::State;
use super::caller::Stack;
use super::tiling::Tiling;
use godot::classes::Script;
use godot::prelude::*;
use knack_play::attached::is_spatial;
use knack_play::{diagnostics, engine};
use std::rc::Rc;

/// A line that has added nodes this often with no sign of a copy is the main scene's own.
const LOOKS_PER_LINE: u32 = 32;

fn culprit(stack: &Stack) -> String {
    stack.place().map_or("the game".into(), |(file, line)| format!("{file}:{line}"))
}

pub fn warn_of_pause(tiler: &str) {
    let culprit = culprit(&Stack::of_lines());
    diagnostics::warn(
        Some(tiler),
        format!(
            "{culprit} pauses the tree, which stops all arenas; set the level's process_mode instead"
        ),
    );
}

fn warn_of_stray(tiling: &Tiling, node: &Gd<Node>, parent: &str) {
    let (culprit, class) = (culprit(&Stack::of_lines()), node.get_class());
    tiling.warn(format!(
        "{culprit} adds a node of the class {class} under {parent}, which is outside the physics world of every copy; add it under the script's own node or its owner"
    ));
}

fn on_new_child(mut parent: Gd<Node>, react: impl Fn(Gd<Node>) + 'static) {
    let callable = Callable::from_fn("child_entered", move |arguments: &[&Variant]| {
        let child = arguments.first().and_then(|child| child.try_to().ok());
        child.filter(is_spatial).into_iter().for_each(&react);
    });
    parent.connect("child_entered_tree", &callable);
}

impl State {
    pub fn watch_root(self: &Rc<Self>) {
        let Some(root) = engine::root().filter(|_| !self.is_root_watched.replace(true)) else {
            return;
        };
        let state = self.clone();
        on_new_child(root, move |node| {
            let is_new_scene =
                node.get_tree().get_current_scene().is_some_and(|scene| scene == node);
            let tilings = state.tilings();
            if let Some(tiling) = tilings.iter().find(|it| it.main.top.get().in_tree().is_some())
                && !is_new_scene
            {
                warn_of_stray(tiling, &node, "the root");
            }
        });
    }

    /// Call once the scene is ready, so that its own first children are past.
    pub fn watch_main_scene(self: &Rc<Self>, tiling: &Rc<Tiling>, main: Gd<Node>) {
        let (state, tiling) = (self.clone(), Rc::downgrade(tiling));
        on_new_child(main, move |node| {
            if let Some(tiling) = tiling.upgrade().filter(|tiling| state.is_from_copy(tiling)) {
                warn_of_stray(&tiling, &node, "current_scene");
            }
        });
    }

    fn is_from_copy(&self, tiling: &Tiling) -> bool {
        let Some(place) = Stack::of_lines().place() else { return false };
        let looks = {
            let mut all = self.looks.borrow_mut();
            let looks = all.entry(place.clone()).or_default();
            *looks = looks.saturating_add(1);
            *looks
        };
        let is_in_copy = || Stack::with_variables().arena_among(&tiling.copies()).is_some();
        looks <= LOOKS_PER_LINE && (names_current_scene(&place) || is_in_copy())
    }
}

fn names_current_scene((file, line): &(String, i32)) -> bool {
    let Some(script) = godot::classes::ResourceLoader::singleton().get_cached_ref(file) else {
        return false;
    };
    let source = script.try_cast::<Script>().map(|it| it.get_source_code().to_string());
    let line = usize::try_from(line - 1).unwrap_or(usize::MAX);
    source.is_ok_and(|text| text.lines().nth(line).is_some_and(|it| it.contains("current_scene")))
}
