//! Goals: where they lie in an observation, and when one counts as reached.

use crate::input::InputLayout;
use crate::space::ObservationSpace;
use anyhow::{Result, ensure};
use std::f32::consts::{PI, TAU};
use std::ops::Range;

pub const CHANNEL: &str = "goal";
/// The names of the parts that a goal adds to an observation start with this, so they sort together.
pub const PREFIX: &str = "goal/";
pub const ACHIEVED: &str = "goal/achieved";
const PARTS: [&str; 3] = [ACHIEVED, "goal/desired", "goal/offset"];
/// With goals in the agent's own frame: the agent's axes in the arena, one after another.
pub const ROTATION: &str = "goal/rotation";
/// Hindsight looks no further than this many steps, so that an endless episode is learned from too.
pub const MAX_STRETCH: usize = 1000;

/// The one reward for goals, live and relabelled.
pub fn reward(is_reached: bool) -> f32 {
    if is_reached { 0.0 } else { -1.0 }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Norm {
    #[default]
    Euclidean,
    Manhattan,
    LargestAxis,
}

/// When a goal counts as reached. It is data, because no script can run on a learner's thread.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GoalRule {
    pub tolerance: f32,
    pub norm: Norm,
    /// One for each axis, or none.
    pub weights: Vec<f32>,
    /// The axes that are angles in radians.
    pub angles: Vec<usize>,
    pub ends_on_success: bool,
    /// Whether a script decides in place of the distance; see [`Ruling`].
    pub is_scripted: bool,
}

impl GoalRule {
    pub fn check(&self, size: usize) -> Result<()> {
        let Self { tolerance, weights, angles, .. } = self;
        ensure!(
            tolerance.is_finite() && *tolerance > 0.0,
            "tolerance is {tolerance}, so no goal could be reached; set it above 0 (0.5 for whole numbers)"
        );
        ensure!(
            weights.is_empty() || weights.len() == size,
            "goal_weights has {} values, but the goal has {size}; give one for each, or none",
            weights.len()
        );
        ensure!(
            weights.iter().all(|weight| weight.is_finite() && *weight >= 0.0)
                && (weights.is_empty() || weights.iter().any(|&weight| weight > 0.0)),
            "goal_weights must not be negative, and one must be above 0"
        );
        ensure!(
            angles.iter().all(|&axis| axis < size),
            "goal_angles must name axes from 0 to {}",
            size - 1
        );
        Ok(())
    }

    /// The way from `achieved` to `desired` on one axis; for an angle, the short way round.
    fn offset(&self, axis: usize, achieved: f32, desired: f32) -> f32 {
        let offset = desired - achieved;
        if self.angles.contains(&axis) { (offset + PI).rem_euclid(TAU) - PI } else { offset }
    }

    pub fn distance(&self, achieved: &[f32], desired: &[f32]) -> f32 {
        let gaps = achieved.iter().zip(desired).enumerate().map(|(axis, (&achieved, &desired))| {
            self.offset(axis, achieved, desired).abs() * self.weights.get(axis).unwrap_or(&1.0)
        });
        match self.norm {
            Norm::Euclidean => gaps.map(|gap| gap * gap).sum::<f32>().sqrt(),
            Norm::Manhattan => gaps.sum(),
            Norm::LargestAxis => gaps.fold(0.0, f32::max),
        }
    }

    pub fn is_within_tolerance(&self, achieved: &[f32], desired: &[f32]) -> bool {
        self.distance(achieved, desired) <= self.tolerance
    }
}

/// What a scripted rule said of one transition, on the main thread.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Ruling {
    pub is_reached: bool,
    /// Only on the last transition of a stretch: equally many for each of its steps, in order.
    pub hindsight: Vec<Verdict>,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Verdict {
    /// The step whose state was taken as the goal, counted from the judged one; 1 is its next state.
    pub ahead: i32,
    pub is_reached: bool,
}

/// Where the goals lie in an observation, and so at the start of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GoalColumns {
    start: usize,
    pub size: usize,
    /// How many of the goal's first values are turned into the agent's own frame.
    axes: usize,
    observation_size: usize,
}

impl GoalColumns {
    pub fn of(space: &ObservationSpace) -> Option<Self> {
        let (_, size) = space.parts().find(|(name, _)| *name == PARTS[0])?;
        let before = space.parts().take_while(|(name, _)| *name != PARTS[0]);
        let start = before.map(|(_, size)| size).sum();
        let axes = space.parts().find(|(name, _)| *name == ROTATION).map_or(0, |it| it.1.isqrt());
        Some(Self { start, size, axes: axes.min(size), observation_size: space.size() })
    }

    /// `own` with the parts for goals of `size` values.
    pub fn add_to(own: &ObservationSpace, size: usize) -> Result<ObservationSpace> {
        ObservationSpace::new(own.parts().chain(PARTS.map(|name| (name, size))))?
            .with_kinds(own.kinds())
    }

    /// As [`Self::add_to`], for goals that are seen along the agent's own `axes`, if it has any.
    pub fn add_in_frame(
        own: &ObservationSpace,
        size: usize,
        axes: usize,
    ) -> Result<ObservationSpace> {
        let rotation = (axes > 0).then_some((ROTATION, axes * axes));
        ObservationSpace::new(Self::add_to(own, size)?.parts().chain(rotation))?
            .with_kinds(own.kinds())
    }

    pub fn achieved(self) -> Range<usize> {
        self.start..self.start + self.size
    }

    pub fn desired(self) -> Range<usize> {
        self.start + self.size..self.start + 2 * self.size
    }

    /// The achieved goal, the desired one, the offset between them, and any rotation.
    pub fn all(self) -> Range<usize> {
        self.start..self.start + PARTS.len() * self.size + self.axes * self.axes
    }

    pub fn rotation(self) -> Range<usize> {
        self.start + PARTS.len() * self.size..self.all().end
    }

    /// With goals in the agent's own frame, the columns that tell where on the map it is. Hindsight
    /// needs them, and no network may see them.
    pub fn place_on_map(self) -> impl Iterator<Item = usize> {
        let turned = |side: Range<usize>| side.take(self.axes);
        turned(self.achieved()).chain(turned(self.desired())).chain(self.rotation())
    }

    /// Turns an agent's own observation into the whole one.
    pub fn insert(self, rule: &GoalRule, own: &mut Vec<f32>, achieved: &[f32], desired: &[f32]) {
        self.insert_in_frame(rule, own, [achieved, desired], &[]);
    }

    pub fn insert_in_frame(
        self,
        rule: &GoalRule,
        own: &mut Vec<f32>,
        [achieved, desired]: [&[f32]; 2],
        rotation: &[f32],
    ) {
        own.splice(self.start..self.start, [achieved, achieved, achieved, rotation].concat());
        self.aim(rule, InputLayout::default(), own, desired);
    }

    /// Makes `desired` the goal of every observation in `input`.
    pub fn aim(self, rule: &GoalRule, layout: InputLayout, input: &mut [f32], desired: &[f32]) {
        for observation in input.chunks_mut(self.observation_size).take(layout.observation_stack) {
            let (achieved, rest) = observation[self.all()].split_at_mut(self.size);
            let (goal, rest) = rest.split_at_mut(self.size);
            let (offset, rotation) = rest.split_at_mut(self.size);
            goal.copy_from_slice(desired);
            for axis in 0..self.size {
                offset[axis] = rule.offset(axis, achieved[axis], desired[axis]);
            }
            for (seen, own_axis) in offset.iter_mut().zip(rotation.chunks_exact(self.axes.max(1))) {
                *seen = (0..self.axes).map(|at| own_axis[at] * (desired[at] - achieved[at])).sum();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tolerance_is_inclusive_and_follows_norm_weights_and_angles() {
        let rule = GoalRule { tolerance: 5.0, ..GoalRule::default() };
        assert!(rule.is_within_tolerance(&[0.0, 0.0], &[3.0, -4.0]));
        assert!(!rule.is_within_tolerance(&[0.0, 0.0], &[3.0, -4.01]));
        let distance = |rule: GoalRule| rule.distance(&[0.0, 3.0], &[3.0, -3.0]);
        assert_eq!(distance(GoalRule { norm: Norm::Manhattan, ..rule.clone() }), 9.0);
        assert_eq!(distance(GoalRule { norm: Norm::LargestAxis, ..rule.clone() }), 6.0);
        let turned = distance(GoalRule { weights: vec![0.0, 2.0], angles: vec![1], ..rule });
        assert!((turned - 2.0 * (TAU - 6.0)).abs() < 1e-5);
    }

    #[test]
    fn in_the_agents_frame_a_goal_ahead_looks_the_same_anywhere_and_after_relabelling() {
        let own = ObservationSpace::new([("z", 1)]).unwrap();
        let columns = GoalColumns::of(&GoalColumns::add_in_frame(&own, 2, 2).unwrap()).unwrap();
        let (rule, mut observation) = (GoalRule::default(), vec![8.0]);
        let facing_down = [0.0, 1.0, -1.0, 0.0];
        columns.insert_in_frame(
            &rule,
            &mut observation,
            [&[200.0, 1.0], &[200.0, 4.0]],
            &facing_down,
        );
        let seen = |row: &[f32]| -> Vec<f32> {
            (0..row.len())
                .filter(|at| !columns.place_on_map().any(|it| it == *at))
                .map(|at| row[at])
                .collect()
        };
        assert_eq!(seen(&observation), [3.0, 0.0, 8.0]);
        columns.aim(&rule, InputLayout::default(), &mut observation, &[195.0, 1.0]);
        assert_eq!(seen(&observation), [0.0, 5.0, 8.0]);
    }

    #[test]
    fn a_new_goal_reaches_every_stacked_observation_and_nothing_else() {
        let own = ObservationSpace::new([("a", 1), ("z", 1)]).unwrap();
        let columns = GoalColumns::of(&GoalColumns::add_to(&own, 1).unwrap()).unwrap();
        let (rule, mut observation) = (GoalRule::default(), vec![7.0, 8.0]);
        columns.insert(&rule, &mut observation, &[1.0], &[3.0]);
        assert_eq!(observation, [7.0, 1.0, 3.0, 2.0, 8.0]);
        let mut input = [&observation[..], &[7.0, 0.0, 3.0, 3.0, 8.0], &[0.5]].concat();
        let layout = InputLayout { observation_stack: 2, previous_action: true };
        columns.aim(&rule, layout, &mut input, &[5.0]);
        assert_eq!(input, [7.0, 1.0, 5.0, 4.0, 8.0, 7.0, 0.0, 5.0, 5.0, 8.0, 0.5]);
    }
}
