//! The five calls that cast one ray, made straight to the engine. gdext checks the object's class at
//! every call, which costs a third as much as the ray itself.

#![allow(unsafe_code)]

use godot::classes::{RayCast2D, RayCast3D};
use godot::prelude::*;
use godot::sys;
use std::marker::PhantomData;
use std::ptr::{null, null_mut};

type Methods = [sys::GDExtensionMethodBindPtr; 5];

/// A ray node, whose methods take and give a `Point`.
pub trait Ray: Inherits<Node> {
    type Point: Copy + Default;
    /// Those of `set_target_position` and `get_collision_point` in Godot's API, which stay valid.
    const HASHES: [i64; 2];
}

impl Ray for RayCast2D {
    type Point = Vector2;
    const HASHES: [i64; 2] = [743155724, 3341600327];
}

impl Ray for RayCast3D {
    type Point = Vector3;
    const HASHES: [i64; 2] = [3460891852, 3360562783];
}

/// The engine's methods of one class of ray node.
pub struct Caster<R: Ray>(Methods, PhantomData<R>);

impl<R: Ray> Caster<R> {
    /// `None` if the engine lacks one of the methods.
    pub fn new() -> Option<Self> {
        let wanted = [
            ("set_target_position", R::HASHES[0]),
            ("force_raycast_update", 3218959716),
            ("is_colliding", 36873697),
            ("get_collision_point", R::HASHES[1]),
            ("get_collider_rid", 2944877500),
        ];
        let (class, find) =
            (R::class_id().to_string_name(), sys::interface_fn!(classdb_get_method_bind));
        let methods = wanted.map(|(name, hash)| {
            let name = StringName::from(name);
            // SAFETY: both names outlive the call, which gives null for a method that it does not know.
            unsafe { find(class.string_sys(), name.string_sys(), hash) }
        });
        (!methods.contains(&null())).then_some(Self(methods, PhantomData))
    }

    /// The global point at which a ray to the local `target` hits something, and what it hits.
    pub fn cast(&self, ray: &Gd<R>, target: R::Point) -> Option<(R::Point, Rid)> {
        let node = ray.is_instance_valid().then(|| ray.obj_sys())?;
        let call = sys::interface_fn!(object_method_bind_ptrcall);
        let [set_target, update, is_colliding, get_point, get_rid] = self.0;
        let (arguments, mut has_hit, mut point, mut rid) =
            ([(&raw const target).cast()], 0_u8, R::Point::default(), 0_u64);
        // SAFETY: the node is alive and of the class that the methods belong to. Their hashes fix their
        // signatures, and a bool, a vector and a RID are passed as pointers to the same layouts as here.
        unsafe {
            call(set_target, node, arguments.as_ptr(), null_mut());
            call(update, node, null(), null_mut());
            call(is_colliding, node, null(), (&raw mut has_hit).cast());
            if has_hit != 0 {
                call(get_point, node, null(), (&raw mut point).cast());
                call(get_rid, node, null(), (&raw mut rid).cast());
            }
        }
        (has_hit != 0).then_some((point, Rid::new(rid)))
    }
}
