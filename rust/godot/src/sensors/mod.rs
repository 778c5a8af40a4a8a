//! The nodes that give an agent a part of its observation, in 2D and 3D alike.

/// Gives `$class` its script methods and warnings. It needs `impl Sensor for Gd<$class>` and
/// `fn problems(&self) -> Vec<String>`.
macro_rules! sensor_node {
    ($class:ident $(, $($more:tt)*)?) => {
        #[godot_api]
        impl $class {
            /// What it senses now: its part of the observation.
            #[func(gd_self)]
            fn read(this: Gd<Self>) -> PackedFloat32Array {
                $crate::sensors::read_for_script(&this)
            }

            /// The lines that picture it, as pairs of global points. In 2D their z is 0.
            #[func(gd_self)]
            fn get_outline(this: Gd<Self>) -> PackedVector3Array {
                $crate::sensors::Sensor::outline(&this).into_iter().flatten().collect()
            }
        }

        attached_node!($class $(, $($more)*)?);
    };
}

mod caster;
mod classes;
mod frame;
mod grid;
mod motion;
mod nearest;
mod property;
mod rays;
mod target;

use anyhow::Result;
use godot::prelude::*;

pub trait Sensor {
    fn node(&self) -> Gd<Node>;

    /// What keeps it from working.
    fn problems(&self) -> Vec<String>;

    fn sense(&self, out: &mut Vec<f32>) -> Result<()>;

    /// After a reset, what it saw before says nothing about now.
    fn forget(&self) {}

    fn outline(&self) -> Vec<[Vector3; 2]> {
        Vec::new()
    }
}

pub fn as_sensor(node: &Gd<Node>) -> Option<Box<dyn Sensor>> {
    fn cast<T: Inherits<Node>>(node: &Gd<Node>) -> Option<Box<dyn Sensor>>
    where
        Gd<T>: Sensor,
    {
        Some(Box::new(node.clone().try_cast::<T>().ok()?))
    }
    cast::<rays::KnackRaySensor>(node)
        .or_else(|| cast::<grid::KnackGridSensor>(node))
        .or_else(|| cast::<target::KnackTargetSensor>(node))
        .or_else(|| cast::<nearest::KnackNearestSensor>(node))
        .or_else(|| cast::<property::KnackPropertySensor>(node))
}

fn read_for_script(sensor: &dyn Sensor) -> PackedFloat32Array {
    let mut values = Vec::new();
    if let Err(error) = sensor.sense(&mut values) {
        godot_error!("Knack: {}: {error:#}", sensor.node().get_name());
        values.clear();
    }
    values.into()
}
