//! The project's autoloads, which a scene's nodes cannot pick in the inspector.

use crate::attached::Link;
use crate::engine;
use anyhow::Result;
use godot::classes::{ProjectSettings, ResourceLoader};
use godot::prelude::*;
use godot::register::info::PropertyUsageFlags;
use knack_infer::names;

const SECTION: &str = "autoload/";

pub fn names() -> Vec<String> {
    let settings = ProjectSettings::singleton().get_property_list();
    let name =
        |it: VarDictionary| Some(it.at("name").to_string().strip_prefix(SECTION)?.to_owned());
    settings.iter_shared().filter_map(name).collect()
}

pub fn exists(name: &str) -> bool {
    ProjectSettings::singleton().has_setting(&format!("{SECTION}{name}"))
}

pub fn check(name: &str) -> Result<()> {
    match exists(name) {
        true => Ok(()),
        false => Err(names::unknown("autoload", name, names().iter().map(String::as_str))),
    }
}

/// In a running game.
pub fn node(name: &str) -> Link {
    Link::to(engine::root().and_then(|root| root.get_node_or_null(name)))
}

/// Its script or its scene, which the editor has too.
pub fn resource(name: &str) -> Option<Gd<Resource>> {
    let setting = exists(name)
        .then(|| ProjectSettings::singleton().get_setting(&format!("{SECTION}{name}")))?;
    ResourceLoader::singleton().load(setting.to_string().trim_start_matches('*'))
}

/// Those of its script, apart from objects.
pub fn variables(node: &Gd<Node>) -> Vec<(StringName, Variant)> {
    let properties = node.get_script().map(|it| it.get_script_property_list()).unwrap_or_default();
    let variable = |property: VarDictionary| {
        let name = StringName::from(&property.at("name").to_string());
        let is_variable = property
            .at("usage")
            .to::<PropertyUsageFlags>()
            .is_set(PropertyUsageFlags::SCRIPT_VARIABLE);
        let value = is_variable.then(|| node.get(&name))?;
        (![VariantType::OBJECT, VariantType::NIL].contains(&value.get_type()))
            .then_some((name, value))
    };
    properties.iter_shared().filter_map(variable).collect()
}
