//! `KnackPropertySensor`.

use super::frame::{Frame, lift};
use super::{Reader, Sensor};
use crate::attached::{Link, getter_names, has_property, picked_or_body, property_names, suggest};
use crate::codec::numbers;
use crate::script_errors::call_hook;
use anyhow::{Context, Result, bail, ensure};
use godot::prelude::*;
use godot::register::info::PropertyInfo;
use knack_infer::names;

/// Lets its agent know one property of a node, such as its own velocity or an enemy's health.
///
/// Put it under an `RLAgent`, and pick a `property`, or a method with no arguments. It may give a number, a bool, a vector, a
/// Quaternion, a Color, or an array of these that keeps its size.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackPropertySensor {
    /// The node whose property is read. If empty, the agent's body.
    #[export]
    source: Link,

    /// The name of a property, or of a method such as `is_on_floor`. After a colon it may name a
    /// part of a property, as `velocity:y` does.
    #[export]
    property: GString,

    /// Whether it holds angles in radians. The agent then gets the sine and cosine of each, which do
    /// not jump after a whole turn.
    #[export]
    is_angle: bool,

    /// Whether a vector is given along the axes of the agent's body, as suits the velocity of a car.
    #[export]
    turns_with_body: bool,

    base: Base<Node>,
}

sensor_node!(
    KnackPropertySensor,
    fn on_validate_property(&self, property: &mut PropertyInfo) {
        if property.property_name == "property"
            && let Ok(source) = self.source()
        {
            suggest(property, &readable_names(&source));
        }
    }
);

fn readable_names(source: &Gd<Node>) -> Vec<String> {
    [property_names(source), getter_names(source)].concat()
}

/// It may be typed with its brackets.
fn method_name(property: &GString) -> String {
    property.to_string().trim_end_matches("()").to_owned()
}

impl KnackPropertySensor {
    fn source(&self) -> Result<Gd<Node>> {
        picked_or_body(self.source, &self.base())
            .context("source is missing; pick the node to read.")
    }

    fn check(&self) -> Result<()> {
        let source = self.source()?;
        ensure!(!self.property.is_empty(), "property is empty; pick the one to read.");
        let method = method_name(&self.property);
        if source.has_method(&method) {
            ensure!(
                getter_names(&source).contains(&method),
                "{method}() cannot be read; pick a method that needs no arguments and returns numbers."
            );
        } else if !has_property(&source, &self.property) {
            let known = readable_names(&source);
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
        let (source, property, is_angle, frame) = {
            let settings = self.bind();
            let frame =
                settings.turns_with_body.then(|| Frame::of(&settings.base(), Link(None), true));
            (settings.source()?, settings.property.clone(), settings.is_angle, frame.transpose()?)
        };
        let mut value = source.get_indexed(&NodePath::from(&property));
        if matches!(value.get_type(), VariantType::NIL | VariantType::CALLABLE)
            && let method = StringName::from(&method_name(&property))
            && source.has_method(&method)
        {
            value = call_hook(&source.upcast(), &method, &[], |it| Ok(it.clone()))?;
        }
        let mut values = numbers(&value, &property.to_string())?;
        if let Some(frame) = frame {
            let vector = value.try_to().or_else(|_| value.try_to().map(lift)).ok();
            values.clear();
            frame.push_seen(
                vector.context("turns_with_body is on, but it reads no vector")?,
                &mut values,
            );
        }
        match is_angle {
            true => out.extend(values.iter().flat_map(|angle| [angle.sin(), angle.cos()])),
            false => out.extend(values),
        }
        Ok(())
    }
}
