//! A ribbon along the way that the body has come.

use super::motion::{self, FrameTime};
use godot::classes::base_material_3d::{CullMode, Flags, ShadingMode, Transparency};
use godot::classes::geometry_instance_3d::ShadowCastingSetting;
use godot::classes::mesh::{ArrayType, PrimitiveType};
use godot::classes::{ArrayMesh, MeshInstance2D, MeshInstance3D, StandardMaterial3D};
use godot::obj::IndexEnum;
use godot::prelude::*;

const COLOR: Color = Color::from_rgb(1.0, 0.8, 0.15);
/// A bright line with a dark edge shows on a level of any colour.
const EDGE_COLOR: Color = Color::from_rgb(0.08, 0.04, 0.1);
const EDGE_WIDTH: f32 = 2.0;

pub struct Trail {
    edge: Ribbon,
    line: Ribbon,
}

impl Trail {
    pub fn new(parent: &mut Gd<Node>, is_3d: bool) -> Self {
        Self { edge: Ribbon::new(parent, is_3d, true), line: Ribbon::new(parent, is_3d, false) }
    }

    pub fn hide(&mut self) {
        self.edge.hide();
        self.line.hide();
    }

    /// `path` is not empty.
    pub fn draw(&mut self, path: &[Vector3], time: FrameTime, width: f32) {
        self.edge.draw(path, time, EDGE_WIDTH * width);
        self.line.draw(path, time, width);
    }
}

struct Ribbon {
    mesh: Gd<ArrayMesh>,
    is_3d: bool,
}

impl Ribbon {
    fn new(parent: &mut Gd<Node>, is_3d: bool, is_edge: bool) -> Self {
        let (name, color) = if is_edge { ("EdgeOfTrail", EDGE_COLOR) } else { ("Trail", COLOR) };
        let mesh = ArrayMesh::new_gd();
        let mut node: Gd<Node> = if is_3d {
            let mut material = StandardMaterial3D::new_gd();
            material.set_albedo(color);
            material.set_render_priority(i32::from(!is_edge));
            material.set_shading_mode(ShadingMode::UNSHADED);
            material.set_transparency(Transparency::ALPHA);
            material.set_cull_mode(CullMode::DISABLED);
            material.set_flag(Flags::DISABLE_DEPTH_TEST, true);
            let mut node = MeshInstance3D::new_alloc();
            node.set_mesh(&mesh);
            node.set_material_override(&material);
            node.set_cast_shadows_setting(ShadowCastingSetting::OFF);
            node.upcast()
        } else {
            let mut node = MeshInstance2D::new_alloc();
            node.set_mesh(&mesh);
            node.set_modulate(color);
            node.set_z_index(4096);
            node.upcast()
        };
        node.set_name(name);
        parent.add_child(&node);
        Self { mesh, is_3d }
    }

    fn hide(&mut self) {
        if self.mesh.get_surface_count() > 0 {
            self.mesh.clear_surfaces();
        }
    }

    fn draw(&mut self, path: &[Vector3], time: FrameTime, width: f32) {
        self.hide();
        let normal = if self.is_3d { Vector3::UP } else { Vector3::BACK };
        let now = motion::pose_at(time, motion::along(path)).origin;
        let mut vertices = Vec::new();
        for frame in (0..=time.frame).filter(|&it| !motion::is_teleport(it, motion::along(path))) {
            let from = path[frame];
            let to = if frame == time.frame { now } else { path[frame + 1] };
            if from != to {
                let side = (to - from).cross(normal).try_normalized().unwrap_or(Vector3::RIGHT);
                let side = side * width / 2.0;
                vertices.extend([
                    from - side,
                    from + side,
                    to + side,
                    from - side,
                    to + side,
                    to - side,
                ]);
            }
        }
        if vertices.is_empty() {
            return;
        }
        let mut arrays = VarArray::new();
        arrays.resize(ArrayType::ENUMERATOR_COUNT, &Variant::nil());
        arrays.set(ArrayType::VERTEX.to_index(), &PackedVector3Array::from(vertices).to_variant());
        self.mesh.add_surface_from_arrays(PrimitiveType::TRIANGLES, &arrays);
    }
}
