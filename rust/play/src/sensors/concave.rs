//! Cells that lie wholly inside a concave shape. To the engine that is only a surface, so they
//! overlap nothing. CSG is always solid, and its cells are filled. Any other such shape may be meant
//! to be open or hollow, so it gets a warning.

use super::frame::{Frame, lift};
use super::space::{Hit, Space};
use crate::diagnostics;
use godot::classes::{
    PhysicsServer2D, PhysicsServer3D, VisualInstance3D, physics_server_2d, physics_server_3d,
};
use godot::prelude::*;
use std::cell::RefCell;
use std::collections::HashMap;

/// How far above a grid the top of a solid around it is looked for, in metres.
const HEADROOM: f32 = 500.0;
/// How far from a surface a ray starts, so as not to hit it.
const CLEARANCE: f32 = 1e-3;
/// Tilted a little, or in a tidy level a ray would often meet the edge between two triangles.
const UP: Vector3 = Vector3::new(1.3e-4, 1.0, 0.7e-4);
const HITS_PER_QUERY: i32 = 64;
const MAX_REMEMBERED: usize = 4096;

pub struct GridCell {
    pub middle: Vector3,
    pub hits: Vec<Hit>,
}

/// The bounds of each shape that was met, while it is concave and has had no warning.
#[derive(Default)]
pub struct Concaves(RefCell<HashMap<Rid, Option<Aabb>>>);

impl Concaves {
    /// Adds to each cell the solids that it lies in. The box of `space` is the whole grid.
    pub fn fill(
        &self,
        frame: &Frame,
        space: &mut Space,
        cell_size: Vector3,
        cells: &mut [GridCell],
    ) {
        for hit in around(frame, space) {
            let node = hit.collider.clone().and_then(|it| it.try_cast::<VisualInstance3D>().ok());
            match node.filter(|node| node.is_inside_tree()) {
                Some(solid) if solid.is_class("CSGShape3D") => {
                    fill_solid(space, &solid, &hit, cells)
                }
                // A soft body has no shape to ask about.
                Some(soft) if soft.is_class("SoftBody3D") => {}
                _ => _ = self.warn_if_hiding(frame, &hit, cell_size, cells),
            }
        }
    }

    fn warn_if_hiding(
        &self,
        frame: &Frame,
        hit: &Hit,
        cell_size: Vector3,
        cells: &[GridCell],
    ) -> Option<()> {
        let mut known = self.0.borrow_mut();
        if known.len() > MAX_REMEMBERED {
            known.clear();
        }
        let shape = match frame.is_3d {
            true => PhysicsServer3D::singleton().body_get_shape(hit.rid, hit.shape),
            false => PhysicsServer2D::singleton().body_get_shape(hit.rid, hit.shape),
        };
        let local = known.entry(shape).or_insert_with(|| concave_bounds(shape, frame.is_3d));
        let bounds = (*local)?;
        let bounds = transform_of(hit, frame.is_3d)? * bounds;
        // The places at which a cell's middle has the whole cell within the bounds.
        let margin = if frame.is_3d { cell_size } else { lift(Vector2::splat(cell_size.x)) } / 2.0;
        let (least, most) = (bounds.position + margin, bounds.end() - margin);
        let is_within =
            |point: Vector3| point.coord_max(least) == point && point.coord_min(most) == point;
        // An outline around the agent is the arena's fence.
        let is_fence = !frame.is_3d && holds(bounds, frame.origin);
        if is_fence || !cells.iter().any(|cell| cell.hits.is_empty() && is_within(cell.middle)) {
            return None;
        }
        let node =
            hit.collider.clone()?.try_cast::<Node>().ok().filter(|it| it.is_inside_tree())?;
        *local = None;
        let advice = if frame.is_3d { "convex shapes or CSG" } else { "the build mode Solids" };
        let text = format!(
            "a KnackGridSensor sees only the surface of \"{}\", because its collision shape is concave; cells inside it read as empty. If it is solid, use {advice}",
            node.get_name()
        );
        diagnostics::warn(Some(&node.get_path().to_string()), text);
        Some(())
    }
}

/// The shapes that reach into the grid, and those above it, which may enclose all of it.
fn around(frame: &Frame, space: &mut Space) -> Vec<Hit> {
    let mut all: Vec<Hit> = Vec::new();
    let mut add = |hit: &Hit| {
        if !all.iter().any(|known| (known.rid, known.shape) == (hit.rid, hit.shape)) {
            all.push(hit.clone());
        }
    };
    loop {
        let hits = space.in_box(frame.origin, HITS_PER_QUERY);
        hits.iter().for_each(&mut add);
        if hits.len() < HITS_PER_QUERY as usize || !space.ignore(hits.iter().map(|hit| hit.rid)) {
            break;
        }
    }
    space.on_line([frame.origin + UP * HEADROOM, frame.origin], |hit| {
        add(hit);
        false
    });
    all
}

/// Rays hit only the outside of a surface. So a point is inside if a ray that comes down to it, from
/// just below the next ceiling, hits the solid.
fn fill_solid(space: &mut Space, solid: &Gd<VisualInstance3D>, hit: &Hit, cells: &mut [GridCell]) {
    let bounds = solid.get_global_transform() * solid.get_aabb();
    let is_solid = |other: &Hit| other.rid == hit.rid;
    for cell in
        cells.iter_mut().filter(|it| holds(bounds, it.middle) && !it.hits.iter().any(is_solid))
    {
        let above = cell.middle + UP * (bounds.end().y - cell.middle.y + 1.0);
        let ceiling = space.on_line([cell.middle, above], is_solid);
        let start = ceiling.map_or(above, |point| point - UP * CLEARANCE);
        if space.on_line([start, cell.middle], is_solid).is_some() {
            cell.hits.push(hit.clone());
        }
    }
}

fn holds(bounds: Aabb, point: Vector3) -> bool {
    point.coord_max(bounds.position).coord_min(bounds.end()) == point
}

/// `None` for a shape that is not concave.
fn concave_bounds(shape: Rid, is_3d: bool) -> Option<Aabb> {
    let points: Vec<Vector3> = if is_3d {
        let server = PhysicsServer3D::singleton();
        if server.shape_get_type(shape) != physics_server_3d::ShapeType::CONCAVE_POLYGON {
            return None;
        }
        let data: VarDictionary = server.shape_get_data(shape).try_to().ok()?;
        data.get("faces")?.try_to::<PackedVector3Array>().ok()?.to_vec()
    } else {
        let server = PhysicsServer2D::singleton();
        if server.shape_get_type(shape) != physics_server_2d::ShapeType::CONCAVE_POLYGON {
            return None;
        }
        let ends: PackedVector2Array = server.shape_get_data(shape).try_to().ok()?;
        ends.as_slice().iter().copied().map(lift).collect()
    };
    let least = points.iter().copied().reduce(Vector3::coord_min)?;
    Some(Aabb::new(least, points.into_iter().reduce(Vector3::coord_max)? - least))
}

/// From the server, since the body of a tile map or a grid map has no node of its own.
fn transform_of(hit: &Hit, is_3d: bool) -> Option<Transform3D> {
    if is_3d {
        let server = PhysicsServer3D::singleton();
        let body = server.body_get_state(hit.rid, physics_server_3d::BodyState::TRANSFORM);
        let shape = server.body_get_shape_transform(hit.rid, hit.shape);
        return Some(body.try_to::<Transform3D>().ok()? * shape);
    }
    let server = PhysicsServer2D::singleton();
    let body = server.body_get_state(hit.rid, physics_server_2d::BodyState::TRANSFORM);
    let Transform2D { a, b, origin } =
        body.try_to::<Transform2D>().ok()? * server.body_get_shape_transform(hit.rid, hit.shape);
    Some(Transform3D::from_cols(lift(a), lift(b), Vector3::BACK, lift(origin)))
}
