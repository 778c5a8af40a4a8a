//! Turns live nodes and resources into allow-listed records.

use super::warnings::Warnings;
use crate::visuals::format::{MAX_RESOURCE_DEPTH, Record, ResourceRecord};
use crate::visuals::value::Value;
use crate::visuals::{allowed, limits, wire};
use godot::classes::{ClassDb, DisplayServer, MeshInstance3D, Shader, Texture2D};
use godot::prelude::*;
use godot::register::info::PropertyUsageFlags;
use std::collections::HashMap;
use std::rc::Rc;

/// Resources in the order in which they can be built, each once.
#[derive(Clone, Default)]
pub struct ResourceTable {
    /// Those not yet taken for a stage or a clip.
    pub records: Vec<ResourceRecord>,
    by_object: HashMap<InstanceId, Option<usize>>,
    by_content: HashMap<Rc<[u8]>, usize>,
}

#[derive(Clone)]
struct StoredProperty {
    name: String,
    key: StringName,
    default: Variant,
}

#[derive(Default)]
pub struct Baker {
    pub table: ResourceTable,
    pub warnings: Warnings,
    /// The node that a warning is about.
    pub current_node: Option<Gd<Node>>,
    classes: HashMap<String, Rc<[StoredProperty]>>,
    resource_depth: usize,
}

impl Baker {
    /// `class` is the object's own, or one that it inherits from.
    pub fn record(
        &mut self,
        object: &Gd<Object>,
        class: &str,
        is_left_out: impl Fn(&str) -> bool,
    ) -> Record {
        let mut properties = Vec::new();
        for StoredProperty { name, key, default } in self.stored(object, class).iter() {
            if is_left_out(name) {
                continue;
            }
            let variant = object.get(key);
            if variant == *default || (default.is_nil() && is_null(&variant)) {
                continue;
            }
            match self.checked_value(class, name, &variant) {
                None | Some(Value::Nil) => {}
                Some(value) => properties.push((name.clone(), value)),
            }
        }
        Record { class: class.to_owned(), properties }
    }

    /// Nothing, with a warning, if a replay would refuse it.
    pub fn checked_value(&mut self, class: &str, name: &str, variant: &Variant) -> Option<Value> {
        match limits::check_property(class, name, variant) {
            Ok(()) => Some(self.value(variant)),
            Err(error) => {
                self.warn(&format!("{error:#}"));
                None
            }
        }
    }

    pub fn value(&mut self, variant: &Variant) -> Value {
        self.nested_value(variant, wire::MAX_NESTING / 2)
    }

    fn nested_value(&mut self, variant: &Variant, depth_left: usize) -> Value {
        let Some(depth_left) = depth_left.checked_sub(1) else { return Value::Nil };
        let mut inner = |item: Variant| self.nested_value(&item, depth_left);
        let value = match variant.get_type() {
            VariantType::ARRAY => variant
                .try_to::<AnyArray>()
                .ok()
                .map(|items| Value::List(items.iter_shared().map(inner).collect())),
            VariantType::DICTIONARY => variant.try_to::<AnyDictionary>().ok().map(|map| {
                Value::Map(map.iter_shared().map(|(key, item)| (inner(key), inner(item))).collect())
            }),
            VariantType::OBJECT => {
                variant.try_to().ok().and_then(|object| self.resource(&object)).map(Value::Resource)
            }
            _ => Value::plain(variant),
        };
        value.unwrap_or(Value::Nil)
    }

    fn resource(&mut self, resource: &Gd<Resource>) -> Option<usize> {
        let id = resource.instance_id();
        if let Some(&known) = self.table.by_object.get(&id) {
            return known;
        }
        if self.resource_depth >= MAX_RESOURCE_DEPTH {
            return None;
        }
        // A resource that leads back to itself finds this.
        self.table.by_object.insert(id, None);
        self.resource_depth += 1;
        let record = self.resource_record(resource);
        self.resource_depth -= 1;
        let record = record?;
        let next = self.table.by_content.len();
        let index = *self.table.by_content.entry(wire::bytes_of(&record).into()).or_insert(next);
        if index == next {
            self.table.records.push(record);
        }
        self.table.by_object.insert(id, Some(index));
        Some(index)
    }

    fn resource_record(&mut self, resource: &Gd<Resource>) -> Option<ResourceRecord> {
        let path = resource.get_path().to_string();
        if allowed::check_asset(&path).is_ok() {
            return Some(ResourceRecord::Asset(path));
        }
        let class = resource.get_class().to_string();
        let with_one = |class: &str, name: &str, value| {
            let properties = vec![(name.to_owned(), value)];
            ResourceRecord::Embedded(Record { class: class.to_owned(), properties })
        };
        if let Ok(shader) = resource.clone().try_cast::<Shader>() {
            let code = self.checked_value("Shader", "code", &shader.get_code().to_variant())?;
            return Some(with_one("Shader", "code", code));
        }
        if class == "MultiMesh" && DisplayServer::singleton().get_name() == "headless" {
            self.warn("a MultiMesh keeps no instances in a headless game");
            return None;
        }
        if allowed::is_resource_class(&class) {
            let record = self.record(&resource.clone().upcast(), &class, |_| false);
            return Some(ResourceRecord::Embedded(record));
        }
        if matches!(&*class, "PortableCompressedTexture2D" | "CompressedTexture2D" | "DPITexture")
            && let Some(image) = resource.clone().try_cast::<Texture2D>().ok()?.get_image()
        {
            return Some(with_one("ImageTexture", "image", self.value(&image.to_variant())));
        }
        // The scenes that such tiles make are captured as nodes.
        if class != "TileSetScenesCollectionSource" {
            self.warn(&format!("a {class} cannot be stored"));
        }
        None
    }

    fn warn(&mut self, cause: &str) {
        if let Some(node) = &self.current_node {
            self.warnings.add(cause, node);
        }
    }

    /// Asking an object for its properties is slow, so only those that make up their own are asked.
    fn stored(&mut self, object: &Gd<Object>, class: &str) -> Rc<[StoredProperty]> {
        let is_exact = object.get_class() == class;
        let has_fixed_list = match object.is_class("Node") {
            true => !["Control", "Skeleton3D", "Bone2D", "TileMap", "GridMap"]
                .iter()
                .any(|&own| object.is_class(own)),
            false => object.is_class("BaseMaterial3D") || object.is_class("PrimitiveMesh"),
        };
        if is_exact && !has_fixed_list {
            let default = |key: &StringName| {
                ClassDb::singleton().class_get_property_default_value(class, key)
            };
            return stored_among(&object.get_property_list(), default);
        }
        let of_class =
            self.classes.entry(class.to_owned()).or_insert_with(|| stored_by_class(class));
        let Ok(instance) = object.clone().try_cast::<MeshInstance3D>() else {
            return of_class.clone();
        };
        let overrides = (0..instance.get_surface_override_material_count()).map(|surface| {
            let name = format!("surface_material_override/{surface}");
            StoredProperty { key: StringName::from(&name), name, default: Variant::nil() }
        });
        of_class.iter().cloned().chain(overrides).collect()
    }
}

fn is_null(variant: &Variant) -> bool {
    variant.get_type() == VariantType::OBJECT && !variant.booleanize()
}

/// `ClassDB` has no default for a property that a new object hides, so one is made and asked.
fn stored_by_class(class: &str) -> Rc<[StoredProperty]> {
    let instance = ClassDb::singleton().instantiate(class);
    let Ok(fresh) = instance.try_to::<Gd<Object>>() else { return Rc::default() };
    let stored =
        stored_among(&ClassDb::singleton().class_get_property_list(class), |key| fresh.get(key));
    if let Ok(node) = fresh.try_cast::<Node>() {
        node.free();
    }
    stored
}

fn stored_among(
    properties: &Array<VarDictionary>,
    default: impl Fn(&StringName) -> Variant,
) -> Rc<[StoredProperty]> {
    let stored = |property: VarDictionary| {
        let usage: PropertyUsageFlags = property.get("usage")?.try_to().ok()?;
        if !usage.is_set(PropertyUsageFlags::STORAGE)
            || usage.is_set(PropertyUsageFlags::SCRIPT_VARIABLE)
        {
            return None;
        }
        let name = property.get("name")?.to_string();
        let key = StringName::from(&name);
        allowed::is_property(&name).then(|| StoredProperty { default: default(&key), name, key })
    };
    properties.iter_shared().filter_map(stored).collect()
}
