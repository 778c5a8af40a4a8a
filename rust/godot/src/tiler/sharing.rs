//! Warns when an arena reaches past its own copy, to something that all arenas share.

use super::caller::Stack;
use super::tiling::Tiling;
use crate::attached::is_spatial;
use godot::classes::Script;
use godot::prelude::*;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

/// A line that has added nodes this often with no sign of a copy is the main scene's own.
const LOOKS_PER_LINE: u32 = 32;

thread_local! {
    static IS_ROOT_WATCHED: Cell<bool> = const { Cell::new(false) };
    static LOOKS: RefCell<HashMap<(String, i32), u32>> = RefCell::default();
}

fn culprit(stack: &Stack) -> String {
    stack.place().map_or("the game".into(), |(file, line)| format!("{file}:{line}"))
}

pub fn warn_of_pause(tiling: &Tiling) {
    let culprit = culprit(&Stack::of_lines());
    tiling.warn(format!(
        "{culprit} pauses the tree, which stops all arenas; set the level's process_mode instead"
    ));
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

pub fn watch_root() {
    let root = crate::scene_tree().and_then(|tree| tree.get_root());
    let Some(root) = root.filter(|_| !IS_ROOT_WATCHED.replace(true)) else { return };
    on_new_child(root.upcast(), |node| {
        let is_new_scene = node.get_tree().get_current_scene().is_some_and(|scene| scene == node);
        let tilings = super::tilings();
        if let Some(tiling) = tilings.iter().find(|it| it.main.top.get().in_tree().is_some())
            && !is_new_scene
        {
            warn_of_stray(tiling, &node, "the root");
        }
    });
}

/// Call once the scene is ready, so that its own first children are past.
pub fn watch_main_scene(tiling: &Rc<Tiling>, main: Gd<Node>) {
    let tiling = Rc::downgrade(tiling);
    on_new_child(main, move |node| {
        if let Some(tiling) = tiling.upgrade().filter(|tiling| is_from_copy(tiling)) {
            warn_of_stray(&tiling, &node, "current_scene");
        }
    });
}

fn is_from_copy(tiling: &Tiling) -> bool {
    let Some(place) = Stack::of_lines().place() else { return false };
    let looks = LOOKS.with_borrow_mut(|all| {
        let looks = all.entry(place.clone()).or_default();
        *looks = looks.saturating_add(1);
        *looks
    });
    let is_in_copy = || Stack::with_variables().arena_among(&tiling.copies()).is_some();
    looks <= LOOKS_PER_LINE && (names_current_scene(&place) || is_in_copy())
}

fn names_current_scene((file, line): &(String, i32)) -> bool {
    let Some(script) = godot::classes::ResourceLoader::singleton().get_cached_ref(file) else {
        return false;
    };
    let source = script.try_cast::<Script>().map(|it| it.get_source_code().to_string());
    let line = usize::try_from(line - 1).unwrap_or(usize::MAX);
    source.is_ok_and(|text| text.lines().nth(line).is_some_and(|it| it.contains("current_scene")))
}
