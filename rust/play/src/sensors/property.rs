//! `KnackPropertySensor`.

use super::{Reader, Sensor};
use crate::attached::{Link, has_property, picked_or_body, property_names, suggest};
use crate::codec::numbers;
use anyhow::{Context, Result, bail, ensure};
use godot::prelude::*;
use godot::register::info::PropertyInfo;
use knack_infer::names;

/// Lets its agent know one property of a node, such as its own velocity or an enemy's health.
///
/// Put it under an `RLAgent`, and pick a `property`. It may be a number, a bool, a vector, a
/// Quaternion, a Color, or an array of these that keeps its size.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackPropertySensor {
    /// The node whose property is read. If empty, the agent's body.
    #[export]
    source: Link,

    /// The property's name. After a colon it may name a part, as `velocity:y` does.
    #[export]
    property: GString,

    /// Whether it holds angles in radians. The agent then gets the sine and cosine of each, which do
    /// not jump after a whole turn.
    #[export]
    is_angle: bool,

    base: Base<Node>,
}

sensor_node!(
    KnackPropertySensor,
    fn on_validate_property(&self, property: &mut PropertyInfo) {
        if property.property_name == "property"
            && let Ok(source) = self.source()
        {
            suggest(property, &property_names(&source));
        }
    }
);

impl KnackPropertySensor {
    fn source(&self) -> Result<Gd<Node>> {
        picked_or_body(self.source, &self.base())
            .context("source is missing; pick the node to read.")
    }

    fn check(&self) -> Result<()> {
        let source = self.source()?;
        ensure!(!self.property.is_empty(), "property is empty; pick the one to read.");
        if !has_property(&source, &self.property) {
            let known = property_names(&source);
            let known = known.iter().map(String::as_str);
            let unknown = names::unknown("property", &self.property.to_string(), known);
            bail!("property is not one of {}: {unknown}.", source.get_name());
        }
        Ok(())
    }

    fn problems(&self) -> Vec<String> {
        Vec::from_iter(self.check().err().map(|error| error.to_string()))
    }
}

impl Sensor for Gd<KnackPropertySensor> {
    fn sense_for(&self, _reader: Reader, out: &mut Vec<f32>) -> Result<()> {
        // A getter is a script, so the node is not bound while it runs.
        let (source, property, is_angle) = {
            let settings = self.bind();
            (settings.source()?, settings.property.clone(), settings.is_angle)
        };
        let values =
            numbers(&source.get_indexed(&NodePath::from(&property)), &property.to_string())?;
        match is_angle {
            true => out.extend(values.iter().flat_map(|angle| [angle.sin(), angle.cos()])),
            false => out.extend(values),
        }
        Ok(())
    }
}
