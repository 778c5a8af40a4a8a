//! Learning a policy from stored clips alone, with no engine stepping.

mod cloning;
mod dpo;

pub use cloning::clone_behavior;
pub use dpo::{against_noise, dpo};

use crate::distribution::Distributions;
use crate::network::{Compute, gather};
use burn::prelude::*;
use knack_data::clip::Clip;
use knack_infer::model::Sequences;
use knack_infer::policy::Policy;
use std::ops::Range;

/// The steps of many clips as `policy` would see them, a row each.
#[derive(Default)]
struct Steps {
    /// Scaled.
    inputs: Vec<f32>,
    samples: Vec<f32>,
    masks: Vec<bool>,
    /// The rows of each clip.
    clips: Vec<Range<usize>>,
}

impl Steps {
    fn of(clips: &[Clip], policy: &Policy) -> Self {
        let mut steps = Self::default();
        for clip in clips {
            steps.clips.push(steps.len()..steps.len() + clip.info.steps);
            steps.inputs.extend(policy.normalizer.applied(&clip.inputs(policy.layout)));
            steps.samples.extend(clip.samples(policy.squash));
            steps.masks.extend_from_slice(&clip.masks);
        }
        // A person may do what the mask forbids, and that must not have probability zero.
        let space = &policy.behavior.spaces.action;
        let rows = steps.samples.chunks_exact(space.size());
        let choices = rows.flat_map(|row| &row[space.continuous_size()..]);
        for (allowed, &chosen) in steps.masks.iter_mut().zip(choices) {
            *allowed |= chosen == 1.0;
        }
        steps
    }

    fn len(&self) -> usize {
        self.clips.last().map_or(0, |rows| rows.end)
    }

    /// The rows of each stretch of an episode that the `clips` hold without a gap.
    fn episodes(&self, clips: &[Clip]) -> Vec<Vec<usize>> {
        let mut ordered: Vec<_> = clips.iter().zip(&self.clips).collect();
        ordered.sort_by_key(|(clip, _)| (clip.info.episode, clip.info.first_step));
        let stretches = ordered.chunk_by(|(clip, _), (next, _)| next.follows(clip));
        stretches.map(|it| it.iter().flat_map(|(_, rows)| (*rows).clone()).collect()).collect()
    }

    /// The distributions at `rows` of a policy shaped like `like`, their masks, and the samples.
    fn batch(
        &self,
        compute: &Compute,
        like: &Policy,
        parameters: &Tensor<1>,
        (rows, sequences): (&[usize], &Sequences),
    ) -> (Distributions, Vec<bool>, Tensor<2>) {
        let space = &like.behavior.spaces.action;
        let inputs = compute.rows(&self.inputs, like.model.inputs(), rows);
        let masks = gather(&self.masks, space.mask_size(), rows);
        let distributions = Distributions::of_actor(
            compute,
            (&like.model, parameters),
            space,
            (inputs, sequences),
            &masks,
        );
        (distributions, masks, compute.rows(&self.samples, space.size(), rows))
    }
}
