//! Notices a picture that never changes, as that of a viewport which is not drawn.

use knack_data::rollout::Rollout;
use knack_infer::part::PartKind;
use knack_infer::space::{ObservationSpace, label};
use std::ops::Range;

const FEWEST_STEPS: usize = 1000;

#[derive(Clone)]
struct Image {
    name: String,
    columns: Range<usize>,
    first: Vec<f32>,
}

/// Those that have not changed so far.
#[derive(Clone)]
pub struct FrozenImages {
    images: Vec<Image>,
    steps: usize,
}

impl FrozenImages {
    pub fn new(space: &ObservationSpace) -> Self {
        let images = space.layout().filter(|(.., kind)| matches!(kind, Some(PartKind::Image(_))));
        let image = |(name, columns, _)| Image {
            name: label("observation", name),
            columns,
            first: Vec::new(),
        };
        Self { images: images.map(image).collect(), steps: 0 }
    }

    pub fn watch(&mut self, rollout: &Rollout) {
        self.steps += rollout.len();
        self.images.retain_mut(|Image { columns, first, .. }| {
            rollout.transitions().map(|step| &step.input[columns.clone()]).all(|picture| {
                if first.is_empty() {
                    first.extend(picture);
                }
                first == picture
            })
        });
    }

    pub fn advice(&self) -> impl Iterator<Item = String> {
        self.images.iter().filter(|_| self.steps >= FEWEST_STEPS).map(|Image { name, .. }| {
            format!("The picture of {name} has never changed. Look at it with play --overlay; if a script takes it from a SubViewport, return that viewport itself.")
        })
    }
}
