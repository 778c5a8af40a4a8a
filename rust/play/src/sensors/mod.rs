//! The nodes that give an agent a part of its observation, in 2D and 3D alike.

/// Gives `$class` its script methods and warnings. It needs `impl Sensor for Gd<$class>` and
/// `fn problems(&self) -> Vec<String>`.
macro_rules! sensor_node {
    ($class:ident $(, $($more:tt)*)?) => {
        #[godot_api]
        impl $class {
            /// What it senses now: its part of the observation. Reading it does not change what the
            /// agent sees.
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

        impl $crate::sensors::SensorNode for Gd<$class> {
            fn node(&self) -> Gd<Node> {
                self.clone().upcast()
            }

            fn problems(&self) -> Vec<String> {
                self.bind().problems()
            }
        }

        attached_node!($class $(, $($more)*)?);
    };
}

mod camera;
mod caster;
mod classes;
mod concave;
mod eye;
mod frame;
mod grid;
mod motion;
mod nearest;
mod own_body;
mod property;
mod rays;
mod space;
mod target;

pub use frame::Frame;

use anyhow::Result;
use godot::prelude::*;
use knack_infer::part::PartKind;
use knack_infer::policy::Arrangement;
use std::cell::Cell;

thread_local! {
    static IS_OBSERVING: Cell<bool> = const { Cell::new(false) };
}

/// Who a reading is for.
#[derive(Clone, Copy)]
pub enum Reader {
    Policy,
    /// A HUD, a debugger, or any other script outside `_observe`.
    Onlooker,
}

/// While it lives, what scripts `read()` goes to a policy.
pub struct Observing {
    was_observing: bool,
}

impl Observing {
    pub fn begin() -> Self {
        Self { was_observing: IS_OBSERVING.replace(true) }
    }
}

impl Drop for Observing {
    fn drop(&mut self) {
        IS_OBSERVING.set(self.was_observing);
    }
}

/// `sensor_node!` implements this.
pub trait SensorNode {
    fn node(&self) -> Gd<Node>;

    /// What keeps it from working.
    fn problems(&self) -> Vec<String>;
}

/// A node that adds a part to its agent's observation.
pub trait Sensor: SensorNode {
    /// Appends the same number of values every time. Only a sensor that remembers needs `reader`.
    fn sense_for(&self, reader: Reader, out: &mut Vec<f32>) -> Result<()>;

    fn sense(&self, out: &mut Vec<f32>) -> Result<()> {
        self.sense_for(Reader::Policy, out)
    }

    /// `None` if its values are a plain vector.
    fn kind(&self) -> Option<PartKind> {
        None
    }

    /// It is about to sense. Cameras that are aimed together are drawn together.
    fn aim(&self) {}

    /// After a reset, what it saw before says nothing about now.
    fn forget(&self) {}

    /// What its values mean, so that a policy can follow a change of its size.
    fn arrangement(&self) -> Option<Arrangement> {
        None
    }

    /// The lines that picture it, in global points.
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
        .or_else(|| cast::<camera::KnackCameraSensor>(node))
        .or_else(|| cast::<target::KnackTargetSensor>(node))
        .or_else(|| cast::<nearest::KnackNearestSensor>(node))
        .or_else(|| cast::<property::KnackPropertySensor>(node))
}

pub fn read_for_script(sensor: &dyn Sensor) -> PackedFloat32Array {
    let mut values = Vec::new();
    let reader = if IS_OBSERVING.get() { Reader::Policy } else { Reader::Onlooker };
    if let Err(error) = sensor.sense_for(reader, &mut values) {
        godot_error!("Knack: {}: {error:#}", sensor.node().get_name());
        values.clear();
    }
    values.into()
}
