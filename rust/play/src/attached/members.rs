//! Another node's properties by name, also in the editor, where its script does not run.

use godot::prelude::*;
use godot::register::info::{PropertyHint, PropertyInfo};

/// The script's own come first. Only those that hold numbers, or anything, are listed.
pub fn property_names(node: &Gd<Node>) -> Vec<String> {
    let scripted = node.get_script().map(|script| script.get_script_property_list());
    let listed = scripted
        .iter()
        .chain([&node.get_property_list()])
        .flat_map(Array::iter_shared)
        .collect::<Vec<_>>();
    let mut names = Vec::new();
    for property in listed {
        let (name, usage) = (property.at("name").to_string(), property.at("usage").to::<i64>());
        let is_heading = usage & HEADINGS != 0;
        let is_other = NOT_NUMBERS.iter().any(|kind| property.at("type").to::<i32>() == kind.ord());
        if !is_heading && !is_other && !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

/// The usage flags of a group, a category and a subgroup.
const HEADINGS: i64 = 64 | 128 | 256;
const NOT_NUMBERS: [VariantType; 5] = [
    VariantType::STRING,
    VariantType::STRING_NAME,
    VariantType::NODE_PATH,
    VariantType::OBJECT,
    VariantType::DICTIONARY,
];

/// `path` may go on after a colon, as `velocity:x` does.
pub fn has_property(node: &Gd<Node>, path: &GString) -> bool {
    let text = path.to_string();
    let first = text.split(':').next().unwrap_or_default();
    !node.get_indexed(&NodePath::from(path)).is_nil()
        || (node.get(first).is_nil() && property_names(node).iter().any(|name| name == first))
}

/// Offers `names` in the inspector's field for `property`, which still takes any text.
pub fn suggest(property: &mut PropertyInfo, names: &[String]) {
    property.hint_info.hint = PropertyHint::ENUM_SUGGESTION;
    property.hint_info.hint_string = GString::from(&names.join(","));
}
