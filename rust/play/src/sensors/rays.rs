//! `KnackRaySensor`.

use super::caster::Caster;
use super::classes::Classes;
use super::frame::{Frame, flat, lift};
use super::own_body::OwnBody;
use super::{Reader, Sensor, SensorNode};
use crate::attached::Link;
use crate::engine;
use anyhow::{Context, Result, ensure};
use godot::classes::node::InternalMode;
use godot::classes::{RayCast2D, RayCast3D};
use godot::prelude::*;
use knack_infer::policy::Arrangement;
use std::cell::{Cell, LazyCell, RefCell};
use std::collections::BTreeSet;

/// A ray node, and the count of nodes that have entered the tree.
type Version = (InstanceId, u64);

const MAX_RAYS: i64 = 4096;
/// A game may make colliders with no node, and free them again.
const MAX_MET: usize = 4096;

thread_local! {
    static CASTERS: (Option<Caster<RayCast2D>>, Option<Caster<RayCast3D>>) = (Caster::new(), Caster::new());
}

/// Lets its agent see how far things are, with a fan of rays, in 2D or 3D.
///
/// Put it under an `RLAgent`. For each ray, from left to right, the agent gets the distance as a
/// share of `length` (1 if it meets nothing), and then a 1 or a 0 for each class. Ahead is +X in 2D
/// and -Z in 3D. The agent's own body is never hit, nor is anything under that.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackRaySensor {
    /// The `Node2D` or `Node3D` that the rays start at. If empty, the agent's body.
    #[export]
    origin: Link,

    /// Whether the fan turns with `origin`. Turn it off for a ball that rolls.
    #[export]
    #[init(val = true)]
    turns_with_origin: bool,

    /// How many rays the fan has.
    #[export(range = (1.0, 64.0, or_greater))]
    #[init(val = 12)]
    rays: i64,

    /// The angle between the outermost rays. At 360 they are spread evenly all round.
    #[export(range = (0.0, 360.0, 0.1))]
    #[init(val = 360.0)]
    spread_degrees: f64,

    /// How far they reach; 0 chooses 300 pixels or 10 metres.
    #[export(range = (0.0, 1000.0, 0.01, or_greater, hide_slider))]
    length: f64,

    /// The physics layers that they hit.
    #[export(flags_2d_physics)]
    #[init(val = 1)]
    collision_mask: u32,

    /// Whether they hit areas as well as bodies.
    #[export]
    hits_areas: bool,

    /// A class for each of these groups.
    #[export_group(name = "Classes")]
    #[export]
    class_groups: PackedStringArray,

    /// A class for each of these physics layers.
    #[export(flags_2d_physics)]
    class_layers: u32,

    /// In 3D, how many fans lie above one another.
    #[export_group(name = "3D")]
    #[export(range = (1.0, 16.0, or_greater))]
    #[init(val = 1)]
    rows: i64,

    /// The angle between the lowest fan and the highest.
    #[export(range = (0.0, 180.0, 0.1))]
    #[init(val = 30.0)]
    vertical_spread_degrees: f64,

    /// The hidden node that casts, and the origin that it was made for.
    caster: Cell<(Link, Link)>,
    /// The colliders that are known to be of the body or not, and for which caster and tree.
    met: RefCell<(Option<Version>, BTreeSet<Rid>)>,
    base: Base<Node>,
}

sensor_node!(
    KnackRaySensor,
    fn on_validate_property(&self, property: &mut godot::register::info::PropertyInfo) {
        super::frame::name_layers(self.frame().ok(), property);
    }
);

impl KnackRaySensor {
    fn frame(&self) -> Result<Frame> {
        ensure!(
            self.rays >= 1 && (1..=MAX_RAYS).contains(&self.rays.saturating_mul(self.rows)),
            "rays times rows must be from 1 to {MAX_RAYS}."
        );
        Frame::of(&self.base(), self.origin, self.turns_with_origin)
    }

    fn problems(&self) -> Vec<String> {
        let is_blind = (self.collision_mask == 0)
            .then(|| "It hits nothing; choose a layer in collision_mask.".to_owned());
        self.frame().err().map(|error| error.to_string()).into_iter().chain(is_blind).collect()
    }

    /// From the origin to the end of each ray.
    fn reaches(&self, frame: &Frame) -> impl Iterator<Item = Vector3> {
        let length = frame.length_or(self.length, 300.0, 10.0);
        let yaws = fan(self.rays, self.spread_degrees);
        let pitches = fan(if frame.is_3d { self.rows } else { 1 }, self.vertical_spread_degrees);
        let row = move |pitch| yaws.clone().map(move |yaw| frame.direction(yaw, pitch) * length);
        pitches.flat_map(row)
    }

    fn ray_node(&self, frame: &Frame) -> Option<Gd<Node>> {
        let (caster, made_for) = self.caster.get();
        caster.node().filter(|_| made_for.0 == Some(frame.node.instance_id()))
    }
}

/// Angles in radians. All round, the first is straight ahead.
fn fan(count: i64, degrees: f64) -> impl Iterator<Item = f32> + Clone {
    let (first, step) = match count {
        1 => (0.0, 0.0),
        _ if degrees >= 360.0 => (0.0, 360.0 / count as f64),
        _ => (-degrees / 2.0, degrees / (count - 1) as f64),
    };
    (0..count).map(move |index| (first + index as f64 * step).to_radians() as f32)
}

/// A ray node answers without the Dictionary that a query of the space builds for every hit.
fn replace_ray_node(sensor: &Gd<KnackRaySensor>, frame: &Frame) -> Gd<Node> {
    let (outdated, _) = sensor.bind().caster.get();
    outdated.node().iter_mut().for_each(|node| node.queue_free());
    let mut caster: Gd<Node> = match frame.is_3d {
        true => RayCast3D::new_alloc().upcast(),
        false => RayCast2D::new_alloc().upcast(),
    };
    caster.set("enabled", &false.to_variant());
    caster.set("visible", &false.to_variant());
    sensor.node().add_child_ex(&caster).internal(InternalMode::BACK).done();
    sensor.bind().caster.set((Link::to(Some(caster.clone())), Link::to(Some(frame.node.clone()))));
    caster
}

/// Calls `report` for each ray with its origin and reach, the share of that to its hit, and its class flags.
fn cast(
    sensor: &Gd<KnackRaySensor>,
    mut report: impl FnMut([Vector3; 2], f32, &[f32]),
) -> Result<()> {
    // Bound once, since the end of each bind is a system call.
    let settings = sensor.bind();
    let frame = &settings.frame()?;
    let (node, settings) = match settings.ray_node(frame) {
        Some(node) => (node, settings),
        None => {
            drop(settings);
            (replace_ray_node(sensor, frame), sensor.bind())
        }
    };
    let classes = Classes::new(&settings.class_groups, settings.class_layers);
    let mut flags = vec![0.0; classes.count()];
    let own = LazyCell::new(|| OwnBody::of(&settings.base(), frame));
    let (version, met) = &mut *settings.met.borrow_mut();
    // A collider can join the body, or leave it, only by entering the tree.
    let now = engine::nodes_added().map(|count| (node.instance_id(), count));
    let is_outdated =
        std::mem::replace(version, now) != now || now.is_none() || met.len() > MAX_MET;
    macro_rules! cast_with {
        ($class:ty, $caster:expr, $into_space:expr, $from_space:expr) => {{
            let caster = $caster.as_ref().context("this Godot's ray nodes are unknown to Knack")?;
            let mut ray = node.cast::<$class>();
            ray.set_position($into_space(frame.origin));
            ray.set_collision_mask(settings.collision_mask);
            ray.set_collide_with_areas(settings.hits_areas);
            if is_outdated {
                met.clear();
                ray.clear_exceptions();
                own.rid(frame.is_3d).into_iter().for_each(|rid| ray.add_exception_rid(rid));
            }
            for reach in settings.reaches(frame) {
                let hit: Option<Vector3> = loop {
                    let Some((point, rid)) = caster.cast(&ray, $into_space(reach)) else {
                        break None;
                    };
                    if !met.insert(rid) || !own.includes(|| ray.get_collider()) {
                        break Some($from_space(point));
                    }
                    ray.add_exception_rid(rid);
                };
                flags.fill(0.0);
                if hit.is_some() && !flags.is_empty() {
                    classes.mark(
                        ray.get_collider(),
                        ray.get_collider_rid(),
                        frame.is_3d,
                        &mut flags,
                    );
                }
                report(
                    [frame.origin, reach],
                    hit.map_or(1.0, |hit| hit.distance_to(frame.origin) / reach.length()),
                    &flags,
                );
            }
            Ok(())
        }};
    }
    CASTERS.with(|casters| match frame.is_3d {
        true => cast_with!(RayCast3D, casters.1, std::convert::identity, std::convert::identity),
        false => cast_with!(RayCast2D, casters.0, flat, lift),
    })
}

impl Sensor for Gd<KnackRaySensor> {
    fn sense_for(&self, _reader: Reader, out: &mut Vec<f32>) -> Result<()> {
        cast(self, |_, share, flags| {
            out.push(share);
            out.extend(flags);
        })
    }

    fn arrangement(&self) -> Option<Arrangement> {
        let settings = self.bind();
        let unturned = Frame { basis: Basis::IDENTITY, ..settings.frame().ok()? };
        Some(Arrangement {
            places: settings
                .reaches(&unturned)
                .map(|it| it.normalized_or_zero().to_array())
                .collect(),
            channels: Classes::new(&settings.class_groups, settings.class_layers)
                .channels("distance"),
        })
    }

    fn outline(&self) -> Vec<[Vector3; 2]> {
        let mut lines = Vec::new();
        let mut add =
            |[origin, reach]: [Vector3; 2], share| lines.push([origin, origin + reach * share]);
        if !godot::init::is_editor_hint() {
            drop(cast(self, |ray, share: f32, _| add(ray, share)));
        } else if let Ok(frame) = self.bind().frame() {
            self.bind().reaches(&frame).for_each(|reach| add([frame.origin, reach], 1.0));
        }
        lines
    }
}
