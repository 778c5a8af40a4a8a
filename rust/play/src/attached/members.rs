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

/// The methods that need no argument and may answer with numbers: the script's, and then the
/// engine's questions, such as `is_on_floor`.
pub fn getter_names(node: &Gd<Node>) -> Vec<String> {
    let scripted = node.get_script().map(|it| it.get_script_method_list()).unwrap_or_default();
    let own = scripted.iter_shared().map(|method| (method, true));
    let native = node.get_method_list();
    let getter = |(method, is_own): (VarDictionary, bool)| {
        let count = |key| method.at(key).try_to::<AnyArray>().map_or(0, |it| it.len());
        let (name, returned) =
            (method.at("name").to_string(), method.at("return").to::<VarDictionary>());
        let kind = returned.at("type").to::<i32>();
        let is_void =
            kind == VariantType::NIL.ord() && returned.at("usage").to::<i64>() & ANY_TYPE == 0;
        let is_question = ["is_", "get_", "has_"].iter().any(|it| name.starts_with(it));
        let answers = !is_void && !NOT_NUMBERS.iter().any(|it| it.ord() == kind);
        (answers && count("args") == count("default_args") && (is_own || is_question))
            .then_some(name)
    };
    let mut names = Vec::new();
    for name in own.chain(native.iter_shared().map(|method| (method, false))).filter_map(getter) {
        if !name.starts_with('@') && !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

/// The usage flag by which a type of nil means any type.
const ANY_TYPE: i64 = 1 << 17;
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
