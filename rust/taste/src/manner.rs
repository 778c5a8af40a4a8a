//! Ways of playing that differ on purpose, so that two clips of one situation show a real choice.
//!
//! A policy's own noise averages out within a clip. A habit on one of its controls lasts.

use knack_infer::distribution::Distribution;
use knack_infer::part::PartKind;
use knack_infer::policy::Policy;
use knack_infer::random::{Rng, normal};
use knack_infer::space::{ActionPart, ObservationSpace};
use rand::RngExt;
use rand::seq::IteratorRandom;
use std::f32::consts::TAU;
use std::ops::Range;

/// The controls that get a habit, on average. With few, a choice shows which control mattered.
const HABITS: f64 = 1.4;
/// The share of manners in which every control has the same habit.
const SHARED: f64 = 0.15;
/// The seconds of a swing there and back.
const PERIODS: (f32, f32) = (0.6, 2.8);

#[derive(Clone, Copy)]
enum Habit {
    /// The control is drawn to the target.
    Hold,
    /// As `Hold`, but only while a scaled input is above the threshold, or with a sign of -1 below it.
    When {
        input: usize,
        sign: f32,
        threshold: f32,
    },
    Swing {
        steps: f32,
        phase: f32,
    },
    /// It is drawn to a scaled input times the gain.
    Follow {
        input: usize,
        gain: f32,
    },
    /// It is used less: a value is smaller, and the target choice is avoided.
    Restrain,
    /// It stays near what it was.
    Ease,
    Shake,
}

/// A continuous value, or a discrete part.
#[derive(Clone, Copy)]
struct Control {
    habit: Habit,
    /// From -1 to 1, over the values or the choices.
    target: f32,
    strength: f32,
}

pub struct Manner {
    /// The continuous values, and then the discrete parts.
    controls: Vec<Option<Control>>,
    previous: Vec<f32>,
    steps: f32,
    rng: Rng,
}

impl Control {
    fn draw(inputs: &[usize], step_seconds: f32, is_shared: bool, rng: &mut Rng) -> Self {
        let (input, sign) =
            (inputs[rng.random_range(0..inputs.len())], if rng.random() { 1.0 } else { -1.0 });
        let period = PERIODS.0 * (PERIODS.1 / PERIODS.0).powf(rng.random());
        let habit = match rng.random_range(if is_shared { 17..21 } else { 0..21 }) {
            0..6 => Habit::Hold,
            6..10 => Habit::When { input, sign, threshold: 0.7 * normal(rng) },
            10..15 => Habit::Swing { steps: (period / step_seconds).max(2.0), phase: rng.random() },
            15..17 => Habit::Follow { input, gain: sign * rng.random_range(0.5..1.5) },
            17 => Habit::Restrain,
            18 | 19 => Habit::Ease,
            _ => Habit::Shake,
        };
        let target = rng.random_range(-1.2f32..1.2).clamp(-1.0, 1.0);
        Self { habit, target, strength: rng.random_range(0.5f32..1.3).min(1.0) }
    }
}

/// Those that a habit may go by. Most slots of a list are empty, and one pixel says little.
fn telling_inputs(space: &ObservationSpace) -> Vec<usize> {
    let of_part = |(_, columns, kind): (_, Range<usize>, _)| match kind {
        Some(PartKind::List(shape)) => columns.start..columns.start + shape.slot_size(),
        Some(PartKind::Image(_)) => {
            columns.start + columns.len() / 2..columns.start + columns.len() / 2 + 1
        }
        Some(PartKind::Grid(_)) | None => columns,
    };
    space.layout().flat_map(of_part).collect()
}

impl Manner {
    pub fn draw(policy: &Policy, mut rng: Rng) -> Self {
        let (spaces, seconds) =
            (&policy.behavior.spaces, crate::stretch::step_seconds(&policy.behavior));
        let count = spaces.action.continuous_size() + spaces.action.discrete_parts().count();
        let inputs = telling_inputs(&spaces.observation);
        let draw = |is_shared, rng: &mut Rng| Control::draw(&inputs, seconds, is_shared, rng);
        let mut controls = vec![rng.random_bool(SHARED).then(|| draw(true, &mut rng)); count];
        while controls.iter().all(Option::is_none) {
            let chance = (HABITS / count as f64).min(0.6);
            controls.fill_with(|| rng.random_bool(chance).then(|| draw(false, &mut rng)));
        }
        Self { controls, previous: Vec::new(), steps: 0.0, rng }
    }

    /// Changes the `sample` that `policy` has drawn from `distribution` for this `input`.
    pub fn apply(
        &mut self,
        policy: &Policy,
        distribution: Distribution,
        input: &[f32],
        sample: &mut [f32],
    ) {
        let (space, scaled) = (distribution.space, policy.normalizer.applied(input));
        policy.squash.apply(space, sample);
        if self.previous.is_empty() {
            self.previous = sample.to_vec();
        }
        let controls = self.controls.clone();
        let (of_values, of_parts) = controls.split_at(space.continuous_size());
        for (column, control) in of_values.iter().enumerate() {
            if let Some(control) = control {
                sample[column] =
                    self.value(control, &scaled, sample[column], self.previous[column]);
            }
        }
        for (part, control) in space.discrete_parts().zip(of_parts) {
            if let Some(column) =
                control.and_then(|it| self.choice(&it, &scaled, (distribution, part), sample))
            {
                sample[part.columns.clone()].fill(0.0);
                sample[column] = 1.0;
            }
        }
        self.previous.copy_from_slice(sample);
        self.steps += 1.0;
        policy.squash.undo(space, sample);
    }

    /// Where the habits that pull want the control now, from -1 to 1.
    fn aim(&self, control: &Control, scaled: &[f32]) -> Option<f32> {
        match control.habit {
            Habit::When { input, sign, threshold } => {
                (sign * scaled[input] > threshold).then_some(control.target)
            }
            Habit::Swing { steps, phase } => {
                Some((1.5 * (TAU * (self.steps / steps + phase)).sin()).clamp(-1.0, 1.0))
            }
            Habit::Follow { input, gain } => Some((gain * scaled[input]).clamp(-1.0, 1.0)),
            _ => Some(control.target),
        }
    }

    fn value(&mut self, control: &Control, scaled: &[f32], own: f32, previous: f32) -> f32 {
        let (aim, share) = match control.habit {
            Habit::Restrain => (0.0, 0.7),
            Habit::Ease => (previous, 0.9),
            Habit::Shake => (self.rng.random_range(-1.0..1.0), 0.6),
            _ => (self.aim(control, scaled).unwrap_or(own), 1.0),
        };
        own + share * control.strength * (aim - own)
    }

    /// The column to choose in place of the policy's own, if any.
    fn choice(
        &mut self,
        control: &Control,
        scaled: &[f32],
        (distribution, part): (Distribution, &ActionPart),
        sample: &[f32],
    ) -> Option<usize> {
        let is_allowed =
            |column: &usize| distribution.mask[column - distribution.space.continuous_size()];
        let allowed = || part.columns.clone().filter(is_allowed);
        let at = |aim: f32| {
            (part.columns.start + ((aim + 1.0) / 2.0 * part.columns.len() as f32) as usize)
                .min(part.columns.end - 1)
        };
        let (chosen, share) = match control.habit {
            Habit::Restrain => {
                let others = allowed()
                    .filter(|&it| it != at(control.target) && sample[at(control.target)] == 1.0);
                (
                    others.max_by(|&a, &b| {
                        distribution.outputs[a].total_cmp(&distribution.outputs[b])
                    }),
                    1.0,
                )
            }
            Habit::Ease => (allowed().find(|&column| self.previous[column] == 1.0), 0.85),
            Habit::Shake => (allowed().choose(&mut self.rng), 0.6),
            _ => (self.aim(control, scaled).map(at).filter(is_allowed), 1.0),
        };
        chosen.filter(|_| self.rng.random::<f32>() < share * control.strength)
    }
}
