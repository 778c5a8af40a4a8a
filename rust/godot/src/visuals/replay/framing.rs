//! Decides where the camera stands.

use super::bounds::{self, corners};
use crate::visuals::format::Shot;
use crate::visuals::value::lift;
use godot::prelude::*;

/// The height in view at a distance of one: about 35 degrees.
const LENS: f32 = 0.63;
const DOWNWARD_TILT: f32 = -0.85;
const MARGIN: f32 = 1.05;
/// In sizes of the body: the close view, and the most of an arena that is still legible.
const CLOSE_VIEW: f32 = 4.0;
const WIDEST_VIEW: f32 = 60.0;

/// What the person watching asks for.
#[derive(Clone, Copy)]
pub struct View {
    pub orbit: Vector2,
    pub zoom: f32,
    pub follows_agent: bool,
}

pub struct Framing {
    is_3d: bool,
    /// The arena's visuals and the body's whole path.
    whole: Aabb,
    has_body: bool,
    pub body_size: f32,
    /// From the body's origin, which is often at its feet, to its middle.
    body_middle: Vector3,
}

impl Framing {
    /// Measures the nodes as they are in the first frame.
    pub fn new(arena: &Gd<Node>, body: Option<&Gd<Node>>, path: &[Vector3], is_3d: bool) -> Self {
        let body_box = body.and_then(|body| bounds::of_visuals(body, None, is_3d));
        // Height does not change as a figure turns, nor with a weapon or a cone of sight.
        let size_of = |bounds: Aabb| match is_3d {
            true => bounds.size.y.max(bounds.size.length() / 4.0),
            false => bounds.size.x.max(bounds.size.y),
        };
        let body_size = body_box.map(size_of).filter(|&size| size > 1e-3);
        let body_size = body_size.unwrap_or(if is_3d { 2.0 } else { 48.0 });
        let middle = body_box.zip(path.first()).map(|(it, &start)| it.center() - start);
        // An upright figure stays so; in 2D the offset would turn with the body.
        let body_middle = Vector3::new(0.0, middle.filter(|_| is_3d).map_or(0.0, |it| it.y), 0.0);
        let level = bounds::of_visuals(arena, body, is_3d);
        // Two clips of one level get the same view, unless the body strays from it.
        let reach = Vector3::new(1.0, 1.0, f32::from(is_3d)) * body_size;
        let is_stray = |point: &&Vector3| {
            level.is_none_or(|level| {
                point.coord_max(level.position).coord_min(level.end()).distance_to(**point)
                    > body_size / 2.0
            })
        };
        let strays = path.iter().filter(is_stray).flat_map(|&it| [it - reach, it + reach]);
        let whole = bounds::around(level.into_iter().flat_map(corners).chain(strays));
        let whole = whole.unwrap_or(Aabb::new(-reach, reach * 2.0));
        Self { is_3d, whole, has_body: !path.is_empty(), body_size, body_middle }
    }

    /// The shot for a viewport of this shape. Its span has that shape too.
    pub fn shot(&self, scene: Option<Shot>, body: Vector3, view: View, aspect: f32) -> Shot {
        let body = body + self.body_middle;
        let is_vast = self.whole.size.length() > WIDEST_VIEW * self.body_size;
        let (mut shot, pivot) = match scene {
            _ if view.follows_agent && self.has_body => {
                (self.close_to(body, CLOSE_VIEW, scene, aspect), body)
            }
            Some(shot) => {
                let forward = -shot.pose.basis.col_c();
                let subject = if is_vast && self.has_body { body } else { self.whole.center() };
                let distance = (subject - shot.pose.origin).dot(forward).max(self.body_size);
                (shot, shot.pose.origin + forward * distance)
            }
            None if is_vast && self.has_body => {
                (self.close_to(body, CLOSE_VIEW * 3.0, None, aspect), body)
            }
            None => (self.fit(self.whole, None, aspect), self.whole.center()),
        };
        let height = shot.span.y.max(shot.span.x / aspect).max(1e-4) / view.zoom;
        shot.span = Vector2::new(height * aspect, height);
        if self.is_3d {
            shot.pose = orbited(shot.pose, pivot, view.orbit);
            shot.far = shot.far.max(shot.pose.origin.distance_to(pivot) + self.whole.size.length());
        } else {
            let pan = view.orbit * shot.span;
            shot.pose.origin += shot.pose.basis * Vector3::new(pan.x, pan.y, 0.0);
        }
        shot
    }

    /// A view whose shorter side is `sizes` times the body's size.
    fn close_to(&self, body: Vector3, sizes: f32, scene: Option<Shot>, aspect: f32) -> Shot {
        let mut shot = self.fit(self.whole, scene, aspect);
        let side = self.body_size * sizes;
        if self.is_3d {
            let distance = side / LENS;
            shot.pose.origin = body + shot.pose.basis.col_c() * distance;
            return Shot { near: distance / 50.0, far: distance * 10.0, ..shot };
        }
        // Like a camera with limits, it shows no more of the void than it must.
        let widest = shot.span.y.max(shot.span.x / aspect);
        shot.span = Vector2::new(aspect, 1.0) * (side / aspect.min(1.0)).min(widest);
        let play = ((self.whole.size - lift(shot.span)) / 2.0).coord_max(Vector3::ZERO);
        shot.pose.origin += (body - shot.pose.origin).coord_max(-play).coord_min(play);
        shot
    }

    fn fit(&self, bounds: Aabb, scene: Option<Shot>, aspect: f32) -> Shot {
        let centre = bounds.center();
        if !self.is_3d {
            let span = Vector2::new(bounds.size.x, bounds.size.y) * MARGIN;
            let pose = Transform3D::new(Basis::IDENTITY, centre);
            return Shot { pose, span, has_perspective: false, near: 0.0, far: 0.0 };
        }
        // A camera that looks down on the level has a good side; one that rides along has not.
        let back = scene.map(|shot| shot.pose.basis.col_c()).filter(|back| back.y > 0.5);
        let yaw = back.map_or(0.0, |back| back.x.atan2(back.z));
        let basis = Basis::from_euler(EulerOrder::YXZ, Vector3::new(DOWNWARD_TILT, yaw, 0.0));
        let span = Vector2::new(LENS * aspect, LENS) / aspect.min(1.0);
        let distance_for = |corner: Vector3| {
            let seen = basis.transposed() * (corner - centre);
            seen.z + 2.0 * MARGIN * (seen.x.abs() / span.x).max(seen.y.abs() / span.y)
        };
        let distance = corners(bounds).into_iter().map(distance_for).fold(0.01, f32::max);
        let pose = Transform3D::new(basis, centre + basis.col_c() * distance);
        Shot { pose, span, has_perspective: true, near: distance / 50.0, far: distance * 10.0 }
    }
}

/// A positive pitch raises the camera. It stops short of the poles.
fn orbited(pose: Transform3D, pivot: Vector3, orbit: Vector2) -> Transform3D {
    let elevation = pose.basis.col_c().y.clamp(-1.0, 1.0).asin();
    let pitch = (elevation + orbit.y).clamp(elevation.min(-1.5), elevation.max(1.5)) - elevation;
    let right = pose.basis.col_a().try_normalized().unwrap_or(Vector3::RIGHT);
    let turn = Basis::from_axis_angle(Vector3::UP, orbit.x) * Basis::from_axis_angle(right, -pitch);
    Transform3D::new(turn * pose.basis, pivot + turn * (pose.origin - pivot))
}
