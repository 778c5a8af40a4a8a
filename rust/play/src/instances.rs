//! Finds the instances of a saved scene, without searching the tree each time.

use crate::attached::Link;
use crate::engine;
use godot::prelude::*;
use std::cell::RefCell;
use std::collections::HashMap;

thread_local! {
    /// By the viewport and the file of each scene that has been asked for.
    static INSTANCES: RefCell<HashMap<InstanceId, HashMap<String, Vec<Link>>>> = RefCell::default();
}

/// Call for each node that enters the tree.
pub fn note(node: &Gd<Node>) {
    INSTANCES.with_borrow_mut(|all| {
        let file = (!all.is_empty()).then(|| node.get_scene_file_path())?;
        let viewport = (!file.is_empty()).then(|| node.get_viewport())??;
        let known = all.get_mut(&viewport.instance_id())?.get_mut(&file.to_string())?;
        let link = Link(Some(node.instance_id()));
        (!known.contains(&link)).then(|| known.push(link))
    });
}

/// Those in the viewport of `near`, and so none in another copy of its arena.
pub fn of(scene: &Gd<PackedScene>, near: &Gd<Node>) -> Vec<Gd<Node>> {
    let (Some(viewport), file) = (near.get_viewport(), scene.get_path()) else { return Vec::new() };
    let is_near = |node: &Gd<Node>| node.get_viewport().is_some_and(|it| it == viewport);
    let search = || {
        let mut nodes = engine::descendants(&viewport.clone().upcast());
        nodes
            .retain(|node| !file.is_empty() && node.get_scene_file_path() == file && is_near(node));
        nodes
    };
    // No session tells the editor of new nodes.
    if godot::init::is_editor_hint() {
        return search();
    }
    INSTANCES.with_borrow_mut(|all| {
        if !all.contains_key(&viewport.instance_id()) {
            all.retain(|viewport, _| viewport.lookup_validity());
        }
        let links = || search().into_iter().map(Some).map(Link::to).collect();
        let by_file = all.entry(viewport.instance_id()).or_default();
        let (known, mut nodes) =
            (by_file.entry(file.to_string()).or_insert_with(links), Vec::new());
        known.retain(|link| link.in_tree().filter(is_near).map(|node| nodes.push(node)).is_some());
        nodes
    })
}
