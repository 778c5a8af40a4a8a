//! The velocity of any node: a body's own, or else how far it has moved since the last observation.

use super::Reader;
use super::frame::lift;
use crate::engine;
use godot::classes::notify::NodeNotification;
use godot::prelude::*;
use std::cell::RefCell;
use std::collections::HashMap;

#[derive(Clone, Copy)]
struct Sighting {
    tick: u64,
    position: Vector3,
    velocity: Vector3,
}

type Sightings = HashMap<InstanceId, Sighting>;

#[derive(Default)]
pub struct Motion {
    /// Each reader's last look. They are kept apart, so that an onlooker changes nothing for the policy.
    by_policy: RefCell<Sightings>,
    by_onlookers: RefCell<Sightings>,
    /// The tick at which the sensor was paused, and where the nodes were then.
    pause: Option<(u64, HashMap<InstanceId, Vector3>)>,
}

impl Motion {
    pub fn forget(&self) {
        self.by_policy.borrow_mut().clear();
        self.by_onlookers.borrow_mut().clear();
    }

    fn sightings(&self, reader: Reader) -> &RefCell<Sightings> {
        match reader {
            Reader::Policy => &self.by_policy,
            Reader::Onlooker => &self.by_onlookers,
        }
    }

    /// Notes where these nodes are now. Any other is forgotten, as its way from here on is unknown.
    pub fn look(&self, reader: Reader, nodes: impl IntoIterator<Item = (InstanceId, Vector3)>) {
        let (tick, rate) = (engine::now(), crate::pace::tick_rate());
        let before = self.sightings(reader).take();
        let sighting = |(id, position): (InstanceId, Vector3)| {
            let own = before.get(&id).copied();
            // For an onlooker, the policy's look may be the later one.
            let newer = |seen: &Sighting| own.is_none_or(|own| own.tick < seen.tick);
            let borrowed = self.by_policy.borrow().get(&id).copied().filter(newer);
            let velocity = match borrowed.or(own) {
                None => Vector3::ZERO,
                Some(last) if last.tick < tick => {
                    (position - last.position) / ((tick - last.tick) as f32 / rate as f32)
                }
                Some(last) if borrowed.is_none() => return (id, last),
                Some(last) => last.velocity,
            };
            (id, Sighting { tick, position, velocity })
        };
        let now = nodes.into_iter().map(sighting).collect();
        self.sightings(reader).replace(now);
    }

    /// That of a node in the reader's last look.
    pub fn velocity_of(&self, reader: Reader, node: &Gd<Node>) -> Vector3 {
        let of_body = [("CharacterBody", "velocity"), ("RigidBody", "linear_velocity")];
        for (class, property) in of_body {
            if ["2D", "3D"].iter().any(|space| node.is_class(&format!("{class}{space}"))) {
                let velocity = node.get(property);
                return velocity.try_to().unwrap_or_else(|_| lift(velocity.to()));
            }
        }
        let seen = self.sightings(reader).borrow();
        seen.get(&node.instance_id()).map_or(Vector3::ZERO, |sighting| sighting.velocity)
    }

    /// Takes the sensor's notifications. No time passes for a node that stands still through a pause.
    pub fn notice(&mut self, what: NodeNotification) {
        let now = engine::now;
        let looks = [self.by_policy.get_mut(), self.by_onlookers.get_mut()];
        if what == NodeNotification::PAUSED {
            let known = looks.iter().flat_map(|look| look.keys());
            let places = known.filter_map(|&id| Some((id, position_of(id)?)));
            self.pause = Some((now(), places.collect()));
        } else if what == NodeNotification::UNPAUSED
            && let Some((since, places)) = self.pause.take()
        {
            for (id, sighting) in looks.into_iter().flatten() {
                if sighting.tick <= since && places.get(id).copied() == position_of(*id) {
                    sighting.tick += now() - since;
                }
            }
        }
    }
}

fn position_of(id: InstanceId) -> Option<Vector3> {
    match crate::attached::Link(Some(id)).in_tree()?.try_cast::<Node3D>() {
        Ok(node) => Some(node.get_global_position()),
        Err(node) => Some(lift(node.try_cast::<Node2D>().ok()?.get_global_position())),
    }
}
