//! Counts what an arena holds, for the audit.

use godot::prelude::*;
use knack_data::audit::Census;
use knack_play::attached::is_spatial;
use knack_play::{autoloads, engine};

/// Only what may matter to play counts: bodies, areas, placed nodes with a script or a group, and
/// the counts and flags of autoloads.
pub fn add_start(census: &mut Census, arena: &Gd<Node>) {
    let (mut present, mut spawned) = (Vec::new(), 0);
    for mut node in engine::descendants(arena).into_iter().filter(is_spatial) {
        let collides = node.is_class("CollisionObject2D") || node.is_class("CollisionObject3D");
        let has_group = || node.get_groups().iter_shared().any(|group| !group.begins_with("_"));
        let matters = collides || node.get_script().is_some() || has_group();
        if !matters
            || node.is_queued_for_deletion()
            || !node.call("is_visible_in_tree", &[]).booleanize()
        {
            continue;
        }
        match is_saved(&node, arena) {
            true => present.push(arena.get_path_to(&node).to_string()),
            false => spawned += usize::from(collides),
        }
    }
    for (name, node) in
        autoloads::names().iter().filter_map(|it| Some((it, autoloads::node(it).node()?)))
    {
        let mut counts = autoloads::variables(&node);
        counts
            .retain(|(_, value)| matches!(value.get_type(), VariantType::INT | VariantType::BOOL));
        present
            .extend(counts.iter().map(|(variable, value)| format!("{name}.{variable} = {value}")));
    }
    census.add_start(present, spawned);
}

fn is_saved(node: &Gd<Node>, arena: &Gd<Node>) -> bool {
    let mut owners = std::iter::successors(node.get_owner(), |it| it.get_owner());
    owners.any(|owner| !arena.is_ancestor_of(&owner))
}
