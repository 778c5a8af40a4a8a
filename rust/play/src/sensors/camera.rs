//! `KnackCameraSensor`.

use super::eye::{Eye, Lens};
use super::frame::Frame;
use super::{Reader, Sensor};
use crate::attached::Link;
use crate::codec::read_image;
use crate::rendering;
use anyhow::{Result, ensure};
use godot::classes::Image;
use godot::classes::image::Format;
use godot::classes::notify::NodeNotification;
use godot::prelude::*;
use godot::register::info::{PropertyHint, PropertyInfo};
use knack_infer::part::{GridShape, PartKind};
use std::cell::RefCell;

const SIDES: std::ops::RangeInclusive<i32> = 4..=128;
/// In the editor, a 3D view is pictured this far ahead at most.
const OUTLINE_METRES: f32 = 3.0;

/// Lets its agent see a small picture of the world, in 2D or 3D.
///
/// Put it under an `RLAgent`. In 2D it looks down on what is around `origin`, and in 3D it looks along
/// that node's -Z. It does not see other canvas layers, such as a HUD. A camera needs a renderer, and
/// learns far more slowly than rays do, so use it where the looks of things matter.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackCameraSensor {
    /// The `Node2D` or `Node3D` that it looks from. If empty, the agent's body.
    #[export]
    origin: Link,

    /// Whether the picture turns with `origin`.
    #[export]
    #[init(val = true)]
    turns_with_origin: bool,

    /// The picture's width and height, each from 4 to 128. Take the smallest in which you can still
    /// make out what matters.
    #[export]
    #[init(val = Vector2i::new(32, 32))]
    pixels: Vector2i,

    /// Whether it sees only brightness, and no colour.
    #[export]
    is_grayscale: bool,

    /// In 2D the width of what it sees, and in 3D how far it sees; 0 chooses 512 pixels or 100 metres.
    #[export(range = (0.0, 2048.0, 0.01, or_greater, hide_slider))]
    range: f64,

    /// In 3D, the angle from the picture's left edge to its right one.
    #[export(range = (1.0, 179.0))]
    #[init(val = 90.0)]
    view_degrees: f64,

    /// The visibility layers that it sees.
    #[export(flags_2d_render)]
    #[init(val = 0xf_ffff)]
    cull_mask: u32,

    eye: RefCell<Option<Eye>>,
    base: Base<Node>,
}

sensor_node!(
    KnackCameraSensor,
    |this, what| if what == NodeNotification::EXIT_TREE {
        this.eye.take();
    },
    fn on_validate_property(&self, property: &mut PropertyInfo) {
        if property.hint_info.hint == PropertyHint::LAYERS_2D_RENDER
            && self.frame().is_ok_and(|it| it.is_3d)
        {
            property.hint_info.hint = PropertyHint::LAYERS_3D_RENDER;
        }
    }
);

#[godot_api(secondary)]
impl KnackCameraSensor {
    /// What it sees now, as its agent does. Null after an error.
    #[func]
    fn get_image(&self) -> Option<Gd<Image>> {
        self.picture()
            .inspect_err(|error| godot_error!("Knack: {}: {error:#}", self.base().get_name()))
            .ok()
    }
}

impl KnackCameraSensor {
    fn frame(&self) -> Result<Frame> {
        ensure!(
            self.pixels.to_array().iter().all(|side| SIDES.contains(side)),
            "pixels must be from {} to {} on each side.",
            SIDES.start(),
            SIDES.end()
        );
        ensure!((1.0..=179.0).contains(&self.view_degrees), "view_degrees must be from 1 to 179.");
        Frame::of(&self.base(), self.origin, self.turns_with_origin)
    }

    fn problems(&self) -> Vec<String> {
        let is_blind = (self.cull_mask == 0)
            .then(|| "It sees nothing; choose a layer in cull_mask.".to_owned());
        self.frame().err().map(|error| error.to_string()).into_iter().chain(is_blind).collect()
    }

    fn lens(&self, frame: &Frame) -> Lens {
        let (range, degrees_across) =
            (frame.length_or(self.range, 512.0, 100.0), self.view_degrees as f32);
        Lens { pixels: self.pixels, range, degrees_across, cull_mask: self.cull_mask }
    }

    fn picture(&self) -> Result<Gd<Image>> {
        rendering::check()?;
        let frame = self.frame()?;
        let mut image = self
            .eye
            .borrow_mut()
            .get_or_insert_with(Eye::new)
            .picture(&frame, self.lens(&frame))?;
        if self.is_grayscale {
            image.convert(Format::L8);
        }
        Ok(image)
    }
}

impl Sensor for Gd<KnackCameraSensor> {
    fn sense_for(&self, _reader: Reader, out: &mut Vec<f32>) -> Result<()> {
        let image = self.bind().picture()?;
        let kind = read_image(&image, out).map_err(|flaw| flaw.within("picture"))?;
        ensure!(Some(kind) == self.kind(), "the renderer gave {kind}");
        Ok(())
    }

    fn kind(&self) -> Option<PartKind> {
        let settings = self.bind();
        let [width, height] = settings.pixels.to_array().map(|count| count.max(0) as usize);
        let channels = if settings.is_grayscale { 1 } else { 3 };
        Some(PartKind::Image(GridShape { height, width, channels }))
    }

    fn aim(&self) {
        let settings = self.bind();
        if let Ok(frame) = rendering::check().and_then(|()| settings.frame()) {
            settings
                .eye
                .borrow_mut()
                .get_or_insert_with(Eye::new)
                .aim(&frame, settings.lens(&frame));
        }
    }

    /// The edges of the picture, and in 3D the lines from the eye to its corners.
    fn outline(&self) -> Vec<[Vector3; 2]> {
        let settings = self.bind();
        let Ok(frame) = settings.frame() else { return Vec::new() };
        let Lens { pixels, range, degrees_across, .. } = settings.lens(&frame);
        let ahead = if frame.is_3d { range.min(OUTLINE_METRES) } else { 0.0 };
        let right = if frame.is_3d {
            ahead * (degrees_across.to_radians() / 2.0).tan()
        } else {
            range / 2.0
        };
        let up = right * pixels.y as f32 / pixels.x as f32;
        let corners = [(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)]
            .map(|(x, y)| frame.origin + frame.basis * Vector3::new(x * right, y * up, -ahead));
        let edges = (0..4).map(|at| [corners[at], corners[(at + 1) % 4]]);
        edges
            .chain(corners.map(|it| [frame.origin, it]).into_iter().filter(|_| frame.is_3d))
            .collect()
    }
}
