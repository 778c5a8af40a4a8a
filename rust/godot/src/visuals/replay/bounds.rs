//! Measures what is drawn. A box in 2D lies in the XY plane.

use crate::visuals::value::{lift, lift_pose};
use godot::classes::{AnimatedSprite2D, CanvasItem, Control, GeometryInstance3D, GridMap};
use godot::classes::{Line2D, MeshInstance2D, Polygon2D, Sprite2D, TileMap, TileMapLayer};
use godot::prelude::*;

pub fn around(points: impl IntoIterator<Item = Vector3>) -> Option<Aabb> {
    let points = points.into_iter().filter(|point| point.is_finite());
    let ends = points.map(|it| (it, it)).reduce(|a, b| (a.0.coord_min(b.0), a.1.coord_max(b.1)));
    ends.map(|(least, most)| Aabb::new(least, most - least))
}

pub fn corners(bounds: Aabb) -> [Vector3; 8] {
    let side = |index: usize, bit: usize| (index >> bit & 1) as f32;
    std::array::from_fn(|index| {
        bounds.position + bounds.size * Vector3::new(side(index, 0), side(index, 1), side(index, 2))
    })
}

/// The world box of what is visible under `root`, which is in the tree, but not under `except`.
pub fn of_visuals(root: &Gd<Node>, except: Option<&Gd<Node>>, is_3d: bool) -> Option<Aabb> {
    let mut points = Vec::new();
    let mut waiting = vec![root.clone()];
    while let Some(node) = waiting.pop() {
        if Some(&node) == except || node.is_class("CanvasLayer") || node.is_class("Viewport") {
            continue;
        }
        let placed = if is_3d { box_3d(&node) } else { box_2d(&node) };
        points.extend(placed.iter().flat_map(|&(pose, local)| corners(local).map(|it| pose * it)));
        waiting.extend(node.get_children().iter_shared());
    }
    around(points)
}

fn box_3d(node: &Gd<Node>) -> Option<(Transform3D, Aabb)> {
    let node = node.clone().try_cast::<Node3D>().ok().filter(|node| node.is_visible_in_tree())?;
    let local = match_class! { node.clone(),
        drawn @ GeometryInstance3D => drawn.get_aabb(),
        grid @ GridMap => {
            let half = grid.get_cell_size() / 2.0;
            let cells = grid.get_used_cells();
            let centres = cells.iter_shared().map(|cell| grid.map_to_local(cell));
            around(centres.flat_map(|centre| [centre - half, centre + half]))?
        },
        _ => return None,
    };
    (local.size != Vector3::ZERO).then(|| (node.get_global_transform(), local))
}

fn box_2d(node: &Gd<Node>) -> Option<(Transform3D, Aabb)> {
    let item = node.clone().try_cast::<CanvasItem>().ok().filter(|it| it.is_visible_in_tree())?;
    let ends = |rect: Rect2| vec![rect.position, rect.end()];
    let points = match_class! { item.clone(),
        sprite @ Sprite2D => sprite.get_texture().map(|_| ends(sprite.get_rect()))?,
        sprite @ AnimatedSprite2D => ends(animated_rect(&sprite)?),
        shape @ Polygon2D => {
            shape.get_polygon().as_slice().iter().map(|&it| it + shape.get_offset()).collect()
        },
        line @ Line2D => line.get_points().to_vec(),
        layer @ TileMapLayer => {
            let tile = layer.get_tile_set()?.get_tile_size();
            tile_corners(layer.get_used_rect(), tile, |cell| layer.map_to_local(cell))
        },
        map @ TileMap => {
            let tile = map.get_tileset()?.get_tile_size();
            tile_corners(map.get_used_rect(), tile, |cell| map.map_to_local(cell))
        },
        instance @ MeshInstance2D => {
            return Some((lift_pose(item.get_global_transform()), instance.get_mesh()?.get_aabb()));
        },
        control @ Control => vec![Vector2::ZERO, control.get_size()],
        _ => return None,
    };
    Some((lift_pose(item.get_global_transform()), around(points.into_iter().map(lift))?))
}

fn animated_rect(sprite: &Gd<AnimatedSprite2D>) -> Option<Rect2> {
    let animation = sprite.get_animation();
    let frames = sprite.get_sprite_frames().filter(|frames| frames.has_animation(&animation))?;
    let size = frames.get_frame_texture(&animation, 0)?.get_size();
    let corner = if sprite.is_centered() { -size / 2.0 } else { Vector2::ZERO };
    Some(Rect2::new(sprite.get_offset() + corner, size))
}

fn tile_corners(
    used: Rect2i,
    tile: Vector2i,
    centre: impl Fn(Vector2i) -> Vector2,
) -> Vec<Vector2> {
    if !used.has_area() {
        return Vec::new();
    }
    let (first, last, half) = (used.position, used.end() - Vector2i::ONE, tile.to_vector2() / 2.0);
    let cells = [first, last, Vector2i::new(first.x, last.y), Vector2i::new(last.x, first.y)];
    cells.into_iter().flat_map(|cell| [centre(cell) - half, centre(cell) + half]).collect()
}
