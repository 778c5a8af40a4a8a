//! `KnackRestart`.

use super::globals;
use crate::attached::{Link, agent_node, ancestors, suggest};
use crate::autoloads;
use crate::script_errors::call_hook;
use anyhow::{Context, Result, bail, ensure};
use godot::classes::notify::NodeNotification;
use godot::classes::object::ConnectFlags;
use godot::prelude::*;
use godot::register::info::{PropertyInfo, PropertyUsageFlags};
use knack_infer::names;

/// Starts each of its agent's episodes in a fresh copy of the scene, so that pickups and enemies return.
///
/// Put it under an `RLAgent`. The agent is part of the copy, so its script starts afresh too. Any
/// `KnackReset` and the agent's `_reset()` run afterwards, to vary the start. Static variables
/// keep their state. If the game frees the agent, leaves the scene or stays paused, that ends the episode.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackRestart {
    /// The root of a saved scene that holds the agent. If empty, the whole scene that is running.
    #[export]
    arena: Link,

    /// A method of that root that is called as each episode starts, such as `new_game`. It is for a
    /// game that would wait at its title screen.
    #[export]
    start_method: GString,

    /// The names of autoloads whose variables are put back too, such as one with the score and the lives.
    #[export]
    autoloads: PackedStringArray,

    is_main_scene: bool,
    /// The properties that an outer scene has given the arena's root, as they were at first.
    placed_with: Vec<(StringName, Variant)>,
    base: Base<Node>,
}

attached_node!(
    KnackRestart,
    |this, what| if what == NodeNotification::ENTER_TREE && this.placed_with.is_empty() {
        this.is_main_scene =
            this.root().is_ok_and(|root| root.get_parent().is_some_and(|it| it.is_class("Window")));
        this.autoload_names().into_iter().for_each(globals::remember);
        this.placed_with = this.root().map(|root| outer_properties(&root)).unwrap_or_default();
    },
    fn on_validate_property(&self, property: &mut PropertyInfo) {
        if property.property_name == "start_method"
            && let Ok(root) = self.root()
        {
            suggest(property, &method_names(&root));
        }
    }
);

fn method_names(root: &Gd<Node>) -> Vec<String> {
    let methods = root.get_script().map(|it| it.get_script_method_list()).unwrap_or_default();
    methods
        .iter_shared()
        .map(|it| it.at("name").to_string())
        .filter(|it| !it.starts_with('@'))
        .collect()
}

fn outer_properties(root: &Gd<Node>) -> Vec<(StringName, Variant)> {
    if root.get_parent().is_none_or(|parent| parent.is_class("Viewport")) {
        return Vec::new();
    }
    let stored = |property: VarDictionary| {
        let name = StringName::from(&property.at("name").to_string());
        let value = root.get(&name);
        let is_stored =
            property.at("usage").to::<PropertyUsageFlags>().is_set(PropertyUsageFlags::STORAGE);
        // A container may hold nodes of the old copy, and a resource may be that copy's own.
        let is_own = match value.get_type() {
            VariantType::ARRAY | VariantType::DICTIONARY => true,
            VariantType::OBJECT => match value.try_to::<Gd<Resource>>() {
                Ok(resource) => name == "script" || resource.is_local_to_scene(),
                Err(_) => !value
                    .try_to::<Gd<Node>>()
                    .is_ok_and(|it| !root.is_ancestor_of(&it) && it != *root),
            },
            _ => false,
        };
        (is_stored && !is_own).then_some((name, value))
    };
    root.get_property_list().iter_shared().filter_map(stored).collect()
}

impl KnackRestart {
    fn root(&self) -> Result<Gd<Node>> {
        if self.arena.0.is_some() {
            return self.arena.node().context("arena is missing; pick the scene to start again.");
        }
        let scene =
            self.base().is_inside_tree().then(|| self.base().get_tree().get_edited_scene_root());
        let is_top = |node: &Gd<Node>| {
            node.get_parent().is_none_or(|it| it.is_class("Window") || it.has_meta(Arena::COPY))
        };
        scene
            .flatten()
            .or_else(|| ancestors(&self.base()).find(is_top))
            .context("It is in no scene.")
    }

    fn autoload_names(&self) -> Vec<String> {
        self.autoloads
            .as_slice()
            .iter()
            .filter(|it| !it.is_empty())
            .map(GString::to_string)
            .collect()
    }

    fn check(&self) -> Result<()> {
        self.autoload_names().iter().try_for_each(|name| autoloads::check(name))?;
        let (root, method) = (self.root()?, self.start_method.to_string());
        let name = root.get_name();
        ensure!(
            root.is_ancestor_of(&*self.base()),
            "arena must hold the agent; pick a node above it."
        );
        ensure!(
            !root.get_scene_file_path().is_empty(),
            "{name} is not the root of a saved scene, so there is nothing to copy."
        );
        let line = agent_node(&self.base()).into_iter().chain(ancestors(&self.base()));
        let mut owners = line.filter(|it| root.is_ancestor_of(it)).filter_map(|it| it.get_owner());
        ensure!(
            owners.all(|owner| !owner.is_ancestor_of(&root)),
            "The agent is not saved in the scene of {name}, so a fresh copy would lack it; clear arena."
        );
        if !method.is_empty() && !root.has_method(&method) {
            let known = method_names(&root);
            let unknown = names::unknown("method", &method, known.iter().map(String::as_str));
            bail!("start_method is no method of {name}: {unknown}.");
        }
        Ok(())
    }

    pub fn problems(&self) -> Vec<String> {
        Vec::from_iter(self.check().err().map(|error| error.to_string()))
    }

    pub fn arena(&self) -> Result<Arena> {
        let root = self.root()?;
        Ok(Arena {
            main_scene: self.is_main_scene.then(|| root.get_scene_file_path()),
            root: Link::to(Some(root)),
            properties: self.placed_with.clone(),
            autoloads: self.autoload_names(),
        })
    }

    pub fn start_game(this: &Gd<Self>) -> Result<()> {
        let (root, method) = (this.bind().root()?, StringName::from(&this.bind().start_method));
        if method.is_empty() { Ok(()) } else { call_hook(&root.upcast(), &method, &[], |_| Ok(())) }
    }
}

/// A branch that can be replaced by a fresh copy of its scene.
#[derive(Clone)]
pub struct Arena {
    pub root: Link,
    /// Its file, if it is the tree's own scene.
    pub main_scene: Option<GString>,
    autoloads: Vec<String>,
    properties: Vec<(StringName, Variant)>,
}

impl Arena {
    /// The name of the meta entry that marks the viewport of a tiler's copy.
    pub const COPY: &str = "_knack_copy";

    pub fn put_back_autoloads(&self) {
        self.autoloads.iter().for_each(|name| globals::put_back(name));
    }

    /// A fresh copy, outside the tree.
    pub fn instantiate(&self, old: &Gd<Node>) -> Result<(Gd<PackedScene>, Gd<Node>)> {
        let file = old.get_scene_file_path();
        let scene =
            try_load::<PackedScene>(&file).ok().with_context(|| format!("cannot load {file}"))?;
        let mut new = scene.instantiate().with_context(|| format!("cannot instantiate {file}"))?;
        for (name, value) in &self.properties {
            if new.get(name) != *value {
                new.set(name, value);
            }
        }
        new.set_name(&old.get_name());
        Ok((scene, new))
    }

    /// Puts `new` in the place of `old`. `between` runs while neither is in the tree.
    pub fn swap(mut old: Gd<Node>, mut new: Gd<Node>, between: impl FnOnce()) {
        let Some(mut parent) = old.get_parent() else { return new.queue_free() };
        let (tree, index, owner) = (old.get_tree(), old.get_index(), old.get_owner());
        // Its scripts may ask for the current scene as they enter.
        if tree.get_current_scene().is_some_and(|scene| scene == old) {
            let make_current = tree.callable("set_current_scene").bind(&[new.to_variant()]);
            new.connect_flags("tree_entered", &make_current, ConnectFlags::ONE_SHOT);
        }
        old.queue_free();
        parent.remove_child(&old);
        between();
        parent.add_child(&new);
        if new.is_instance_valid() && new.get_parent().is_some_and(|it| it == parent) {
            let last = parent.get_child_count() - 1;
            parent.move_child(&new, index.min(last));
            new.set_owner(owner.as_ref());
        }
    }
}
