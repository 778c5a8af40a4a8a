//! `KnackGridSensor`.

use super::classes::Classes;
use super::concave::{Concaves, GridCell};
use super::frame::Frame;
use super::own_body::OwnBody;
use super::space::Space;
use super::{Reader, Sensor};
use crate::attached::Link;
use anyhow::{Context, Result, ensure};
use godot::prelude::*;
use knack_infer::part::{GridShape, PartKind};
use knack_infer::policy::Arrangement;

const MAX_CELLS: i64 = 4096;
/// More things than this in one cell add no class.
const MAX_HITS: i32 = 16;
/// A little under the whole cell, or a tile would show in its neighbours too.
const FILL: f32 = 0.9;

/// Lets its agent see what lies in a grid of cells around it, in 2D or on the ground in 3D.
///
/// Put it under an `RLAgent`. For each cell, row by row, the agent gets 1 if anything overlaps it and
/// 0 if not, and then the same for each class. Its policy reads them with a small convolutional network.
/// Unlike a ray it sees behind things. The agent's own body never shows, nor does anything under that.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackGridSensor {
    /// The `Node2D` or `Node3D` in the grid's middle. If empty, the agent's body.
    #[export]
    origin: Link,

    /// Whether the grid turns with `origin`.
    #[export]
    turns_with_origin: bool,

    /// How many cells it has along X, and along Y in 2D or Z in 3D.
    #[export]
    #[init(val = Vector2i::new(5, 5))]
    cells: Vector2i,

    /// A cell's width; 0 chooses 32 pixels or 1 metre.
    #[export(range = (0.0, 256.0, 0.01, or_greater, hide_slider))]
    cell_size: f64,

    /// In 3D, a cell's height; half of it lies below `origin`.
    #[export(range = (0.01, 10.0, 0.01, or_greater, hide_slider))]
    #[init(val = 0.5)]
    cell_height: f64,

    /// The physics layers that it sees.
    #[export(flags_2d_physics)]
    #[init(val = 1)]
    collision_mask: u32,

    /// Whether it sees areas as well as bodies.
    #[export]
    hits_areas: bool,

    /// A class for each of these groups.
    #[export_group(name = "Classes")]
    #[export]
    class_groups: PackedStringArray,

    /// A class for each of these physics layers.
    #[export(flags_2d_physics)]
    class_layers: u32,

    concaves: Concaves,
    base: Base<Node>,
}

sensor_node!(
    KnackGridSensor,
    fn on_validate_property(&self, property: &mut godot::register::info::PropertyInfo) {
        super::frame::name_layers(self.frame().ok(), property);
    }
);

impl KnackGridSensor {
    fn frame(&self) -> Result<Frame> {
        let Vector2i { x, y } = self.cells;
        ensure!(
            x >= 1 && (1..=MAX_CELLS).contains(&(i64::from(x) * i64::from(y))),
            "cells must make from 1 to {MAX_CELLS} cells."
        );
        Frame::of(&self.base(), self.origin, self.turns_with_origin)
    }

    fn problems(&self) -> Vec<String> {
        let is_blind = (self.collision_mask == 0)
            .then(|| "It sees nothing; choose a layer in collision_mask.".to_owned());
        self.frame().err().map(|error| error.to_string()).into_iter().chain(is_blind).collect()
    }

    fn width(&self, frame: &Frame) -> f32 {
        frame.length_or(self.cell_size, 32.0, 1.0)
    }

    /// The global point that is this many cells from the grid's first corner.
    fn point(&self, frame: &Frame, column: f32, row: f32) -> Vector3 {
        frame.on_ground(
            (Vector2::new(column, row) - self.cells.to_vector2() / 2.0) * self.width(frame),
        )
    }

    fn places(&self) -> impl Iterator<Item = (f32, f32)> + use<> {
        let Vector2i { x, y } = self.cells;
        (0..y).flat_map(move |row| (0..x).map(move |column| (column as f32, row as f32)))
    }

    /// What overlaps each cell.
    fn overlaps(&self, frame: &Frame, most: i32) -> Option<Vec<GridCell>> {
        let (width, height) = (self.width(frame), self.cell_height as f32);
        let own = OwnBody::of(&self.base(), frame);
        let cell_size = Vector3::new(FILL * width, height, FILL * width);
        let mut space = Space::new(frame, &own, cell_size, self.collision_mask, self.hits_areas)?;
        let middles = self.places().map(|(column, row)| self.point(frame, column + 0.5, row + 0.5));
        let mut cells: Vec<_> =
            middles.map(|middle| GridCell { middle, hits: space.in_box(middle, most) }).collect();

        let Vector2 { x, y } = self.cells.to_vector2() * width;
        let mut whole =
            Space::new(frame, &own, Vector3::new(x, height, y), self.collision_mask, false)?;
        self.concaves.fill(frame, &mut whole, cell_size, &mut cells);
        Some(cells)
    }
}

impl Sensor for Gd<KnackGridSensor> {
    fn sense_for(&self, _reader: Reader, out: &mut Vec<f32>) -> Result<()> {
        let settings = self.bind();
        let (frame, classes) =
            (settings.frame()?, Classes::new(&settings.class_groups, settings.class_layers));
        let most = if classes.count() == 0 { 1 } else { MAX_HITS };
        for cell in
            settings.overlaps(&frame, most).context("the physics space cannot be read now")?
        {
            out.push(f32::from(!cell.hits.is_empty()));
            let first = out.len();
            out.resize(first + classes.count(), 0.0);
            for hit in cell.hits {
                classes.mark(hit.collider, hit.rid, frame.is_3d, &mut out[first..]);
            }
        }
        Ok(())
    }

    fn kind(&self) -> Option<PartKind> {
        let settings = self.bind();
        let [width, height] = settings.cells.to_array().map(|count| count.max(0) as usize);
        let channels = 1 + Classes::new(&settings.class_groups, settings.class_layers).count();
        Some(PartKind::Grid(GridShape { height, width, channels }))
    }

    fn arrangement(&self) -> Option<Arrangement> {
        let settings = self.bind();
        let frame =
            Frame { origin: Vector3::ZERO, basis: Basis::IDENTITY, ..settings.frame().ok()? };
        let middle = |(column, row)| settings.point(&frame, column + 0.5, row + 0.5).to_array();
        Some(Arrangement {
            places: settings.places().map(middle).collect(),
            channels: Classes::new(&settings.class_groups, settings.class_layers)
                .channels("filled"),
        })
    }

    /// The grid, and in play a cross in each cell that holds something.
    fn outline(&self) -> Vec<[Vector3; 2]> {
        let settings = self.bind();
        let Ok(frame) = settings.frame() else { return Vec::new() };
        let line = |from: (f32, f32), to: (f32, f32)| {
            [from, to].map(|(x, y)| settings.point(&frame, x, y))
        };
        let Vector2 { x: width, y: depth } = settings.cells.to_vector2();
        let down = (0..=settings.cells.x).map(|x| line((x as f32, 0.0), (x as f32, depth)));
        let across = (0..=settings.cells.y).map(|y| line((0.0, y as f32), (width, y as f32)));
        let hits = (!godot::init::is_editor_hint()).then(|| settings.overlaps(&frame, 1)).flatten();
        let filled =
            settings.places().zip(hits.unwrap_or_default()).filter(|(_, it)| !it.hits.is_empty());
        let crosses = filled.flat_map(|((x, y), _)| {
            [line((x, y), (x + 1.0, y + 1.0)), line((x + 1.0, y), (x, y + 1.0))]
        });
        down.chain(across).chain(crosses).collect()
    }
}
