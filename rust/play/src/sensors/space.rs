//! Asks the physics space what lies in a box or on a line, apart from the sensor's own body.

use super::frame::{Frame, flat};
use super::own_body::OwnBody;
use godot::classes::{
    BoxShape3D, PhysicsDirectSpaceState2D, PhysicsDirectSpaceState3D, PhysicsRayQueryParameters3D,
    PhysicsShapeQueryParameters2D, PhysicsShapeQueryParameters3D, RectangleShape2D,
};
use godot::prelude::*;

#[derive(Clone)]
pub struct Hit {
    pub collider: Option<Gd<Object>>,
    pub rid: Rid,
    /// Which of the collider's shapes.
    pub shape: i32,
}

impl Hit {
    fn of(found: &VarDictionary) -> Option<Self> {
        Some(Self {
            collider: found.get("collider").and_then(|it| it.try_to().ok()),
            rid: found.get("rid")?.try_to().ok()?,
            shape: found.get("shape")?.try_to().ok()?,
        })
    }
}

enum State {
    Flat(Gd<PhysicsDirectSpaceState2D>, Gd<PhysicsShapeQueryParameters2D>),
    Deep(Gd<PhysicsDirectSpaceState3D>, Gd<PhysicsShapeQueryParameters3D>),
}

pub struct Space<'a> {
    frame: &'a Frame,
    own: &'a OwnBody,
    state: State,
    mask: u32,
    ignored: Vec<Rid>,
}

impl<'a> Space<'a> {
    /// For boxes of `size`, whose height counts only in 3D. `None` while physics cannot be read.
    pub fn new(
        frame: &'a Frame,
        own: &'a OwnBody,
        size: Vector3,
        mask: u32,
        hits_areas: bool,
    ) -> Option<Self> {
        macro_rules! state {
            ($kind:path, $query:ty, $shape:ty, $size:expr, $world:expr) => {{
                let (mut query, mut shape) = (<$query>::new_gd(), <$shape>::new_gd());
                shape.set_size($size);
                query.set_shape(&shape);
                query.set_collision_mask(mask);
                query.set_collide_with_areas(hits_areas);
                $kind($world?.get_direct_space_state()?, query)
            }};
        }
        let viewport = frame.node.get_viewport()?;
        let state = match frame.is_3d {
            true => state!(
                State::Deep,
                PhysicsShapeQueryParameters3D,
                BoxShape3D,
                size,
                viewport.find_world_3d()
            ),
            false => state!(
                State::Flat,
                PhysicsShapeQueryParameters2D,
                RectangleShape2D,
                Vector2::new(size.x, size.z),
                viewport.find_world_2d()
            ),
        };
        let mut space = Self { frame, own, state, mask, ignored: Vec::new() };
        space.ignore(own.rid(frame.is_3d));
        Some(space)
    }

    /// Leaves these out of all later boxes. False if none of them is new.
    pub fn ignore(&mut self, rids: impl IntoIterator<Item = Rid>) -> bool {
        let count = self.ignored.len();
        for rid in rids {
            if !self.ignored.contains(&rid) {
                self.ignored.push(rid);
            }
        }
        if self.ignored.len() == count {
            return false;
        }
        let all = Array::from_iter(self.ignored.iter().copied());
        match &mut self.state {
            State::Flat(_, query) => query.set_exclude(&all),
            State::Deep(_, query) => query.set_exclude(&all),
        }
        true
    }

    /// At most `most` of the shapes that overlap the box around `middle`.
    pub fn in_box(&mut self, middle: Vector3, most: i32) -> Vec<Hit> {
        let basis = self.frame.basis;
        loop {
            let found = match &mut self.state {
                State::Flat(space, query) => {
                    let [a, b, origin] = [basis.col_a(), basis.col_b(), middle].map(flat);
                    query.set_transform(Transform2D::from_cols(a, b, origin));
                    space.intersect_shape_ex(&*query).max_results(most).done()
                }
                State::Deep(space, query) => {
                    query.set_transform(Transform3D::new(basis, middle));
                    space.intersect_shape_ex(&*query).max_results(most).done()
                }
            };
            let hits = found.iter_shared().filter_map(|it| Hit::of(&it));
            let (own, others): (Vec<_>, Vec<_>) = hits.partition(|hit| self.is_own(hit));
            if !self.ignore(own.iter().map(|hit| hit.rid)) {
                return others;
            }
        }
    }

    fn is_own(&self, hit: &Hit) -> bool {
        self.own.includes(|| hit.collider.clone())
    }

    /// In 3D, the first body that faces a ray and is `wanted`, and the point at which it is hit.
    pub fn on_line(
        &mut self,
        [from, to]: [Vector3; 2],
        mut wanted: impl FnMut(&Hit) -> bool,
    ) -> Option<Vector3> {
        let State::Deep(space, _) = &mut self.state else { return None };
        let mut query = PhysicsRayQueryParameters3D::create(from, to)?;
        query.set_collision_mask(self.mask);
        query.set_hit_back_faces(false);
        let mut passed = Vec::from_iter(self.own.rid(true));
        loop {
            query.set_exclude(&Array::from_iter(passed.iter().copied()));
            let found = space.intersect_ray(&query);
            let hit = Hit::of(&found).filter(|hit| !passed.contains(&hit.rid))?;
            if !self.own.includes(|| hit.collider.clone()) && wanted(&hit) {
                return found.get("position")?.try_to().ok();
            }
            passed.push(hit.rid);
        }
    }
}
