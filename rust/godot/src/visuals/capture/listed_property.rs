//! The properties that a user asks to have tracked.

use crate::visuals::{allowed, limits};
use anyhow::{Context, Result, ensure};
use godot::prelude::*;
use godot::register::info::PropertyUsageFlags;

pub struct ListedProperty {
    pub node_path: NodePath,
    /// Through resources, up to a whole property: `position:x` is tracked as `position`.
    pub property: String,
    pub is_script_variable: bool,
}

impl ListedProperty {
    pub fn parse(text: &str, arena: &Gd<Node>) -> Result<Self> {
        Self::resolve(text, arena).with_context(|| format!("cannot track the property \"{text}\""))
    }

    fn resolve(text: &str, arena: &Gd<Node>) -> Result<Self> {
        let (path, names) = text.split_once(':').context("write it as Path/From/Arena:property")?;
        let node_path = NodePath::from(if path.is_empty() { "." } else { path });
        let node = arena.get_node_or_null(&node_path);
        let node = node.filter(|node| node == arena || arena.is_ancestor_of(node));
        let mut owner: Gd<Object> =
            node.with_context(|| format!("the arena has no node {path}"))?.upcast();
        let mut taken = Vec::new();
        let mut is_script_variable = false;
        for name in names.split(':') {
            let usage = usage_of(&owner, name);
            let value = owner.get(name);
            ensure!(
                usage.is_some() || !value.is_nil(),
                "a {} has no property {name}",
                owner.get_class()
            );
            let is_scripted =
                usage.is_some_and(|it| it.is_set(PropertyUsageFlags::SCRIPT_VARIABLE));
            ensure!(is_scripted || allowed::is_property(name), "a clip may not set {name}");
            if !is_scripted {
                limits::check_tracked(&owner.get_class().to_string(), name)?;
            }
            is_script_variable |= is_scripted;
            taken.push(name);
            match value.try_to::<Gd<Resource>>() {
                Ok(resource) => owner = resource.upcast(),
                Err(_) => break,
            }
        }
        Ok(Self { node_path, property: taken.join(":"), is_script_variable })
    }
}

fn usage_of(object: &Gd<Object>, name: &str) -> Option<PropertyUsageFlags> {
    let properties = object.get_property_list();
    let is_named = |property: &VarDictionary| property.get_or_nil("name").to_string() == name;
    properties.iter_shared().find(is_named)?.get("usage")?.try_to().ok()
}
