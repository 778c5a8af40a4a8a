//! Watches a run with goals, and says in plain words why hindsight is not helping.

use knack_data::replay::{ReplaySample, Stretch};
use knack_data::run_folder::metrics::Scalars;
use knack_infer::goal::{GoalColumns, GoalRule};
use knack_infer::normalizer::RunningMoments;
use knack_infer::space::{ObservationSpace, UNNAMED_PART};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How many episodes the set-up is judged on.
const FIRST_EPISODES: usize = 32;
/// Success is flat if it is low and has gained less than this in that many steps.
const REVIEW_STEPS: u64 = 50_000;
const LEAST_GAIN: f64 = 0.05;
const GOOD_SUCCESS: f64 = 0.5;

/// A count, and how many of them were hits.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Rate(u64, u64);

impl Rate {
    fn add(&mut self, count: usize, hits: usize) {
        *self = Self(self.0 + count as u64, self.1 + hits as u64);
    }

    fn value(self) -> f64 {
        self.1 as f64 / self.0 as f64
    }
}

/// Since the last review.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Rates {
    relabelled_successes: Rate,
    moved: Rate,
    outside: Rate,
    wild_values: Rate,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Diagnosis {
    shares: Rates,
    /// The lowest and the highest achieved goal on each axis.
    reach: Vec<(f32, f32)>,
    /// The episodes so far, and the sum of the distances at which they started.
    start_distances: (u64, f64),
    /// From the first episodes, and too large for a checkpoint's header.
    #[serde(skip)]
    first_observations: Vec<Vec<f32>>,
    /// For each of their steps: its own reward, the distance after it, and the distance gained.
    #[serde(skip)]
    first_steps: [Vec<f32>; 3],
    /// The steps and the success rate at the last review.
    reviewed: (u64, f64),
    advice: BTreeMap<String, String>,
}

impl Diagnosis {
    pub fn advice(&self) -> Vec<String> {
        self.advice.values().cloned().collect()
    }

    pub fn fits(&self, goal_size: usize) -> bool {
        self.reach.is_empty() || self.reach.len() == goal_size
    }

    pub fn watch_sample(&mut self, drawn: &ReplaySample) {
        self.shares.relabelled_successes.add(drawn.relabelled, drawn.relabelled_successes);
    }

    pub fn watch_values(&mut self, values: &[f32], bounds: Option<(f32, f32)>) {
        let Some((low, high)) = bounds else { return };
        let margin = 0.1 * (high - low);
        let wild = values.iter().filter(|value| !(low - margin..=high + margin).contains(value));
        self.shares.wild_values.add(values.len(), wild.count());
    }

    pub fn watch_stretch(
        &mut self,
        stretch: &Stretch,
        rule: &GoalRule,
        columns: GoalColumns,
        space: &ObservationSpace,
    ) {
        let Some(first) = stretch.inputs().next() else { return };
        let (start, desired) = (&first[columns.achieved()], &first[columns.desired()]);
        let achieved = || stretch.inputs().map(|input| &input[columns.achieved()]);
        let has_moved = achieved().any(|goal| !rule.is_within_tolerance(goal, start));
        self.shares.moved.add(1, has_moved.into());
        self.reach.resize(columns.size, (f32::MAX, f32::MIN));
        for goal in achieved() {
            for (range, &x) in self.reach.iter_mut().zip(goal) {
                *range = (range.0.min(x), range.1.max(x));
            }
        }
        let nearest: Vec<_> =
            desired.iter().zip(&self.reach).map(|(x, range)| x.clamp(range.0, range.1)).collect();
        self.shares.outside.add(1, (!rule.is_within_tolerance(&nearest, desired)).into());
        self.start_distances.0 += 1;
        self.start_distances.1 += f64::from(rule.distance(start, desired));

        if self.start_distances.0 <= FIRST_EPISODES as u64 {
            self.first_observations.push(first[..space.size()].to_vec());
            let distances: Vec<_> = achieved().map(|goal| rule.distance(goal, desired)).collect();
            for (pair, reward) in distances.windows(2).zip(stretch.rewards()) {
                let step = [reward, -pair[1], pair[0] - pair[1]];
                self.first_steps.iter_mut().zip(step).for_each(|(column, x)| column.push(x));
            }
            if self.first_observations.len() == FIRST_EPISODES {
                self.judge_set_up(rule, columns, space);
            }
        }
    }

    fn judge_set_up(&mut self, rule: &GoalRule, columns: GoalColumns, space: &ObservationSpace) {
        let (observations, [rewards, closeness, gains]) =
            (std::mem::take(&mut self.first_observations), std::mem::take(&mut self.first_steps));
        let column = |index: usize| observations.iter().map(|row| row[index]).collect::<Vec<_>>();
        let first_goal = &observations[0][columns.desired()];
        let is_fixed = observations
            .iter()
            .all(|row| rule.is_within_tolerance(&row[columns.desired()], first_goal));
        let mut advise = |kind: &str, text: String| self.advice.insert(kind.into(), text);
        if is_fixed {
            advise("fixed", "The goal is the same in every episode, so hindsight has little to teach. Draw a new goal in _reset(), or use a plain reward.".into());
        }
        if correlation(&rewards, &closeness).max(correlation(&rewards, &gains)) > 0.7 {
            advise("dense", "The scene's own reward follows the distance to the goal. Hindsight cannot rescore it for other goals, so it misleads: remove it, or remove the HerGoalEnv.".into());
        }
        // An offset that never follows the goal only mirrors the achieved one, which may be observed.
        let telling = columns
            .desired()
            .filter(|&at| RunningMoments::of(&column(at), 1).column(0).1 > 0.5 * rule.tolerance);
        let secrets: Vec<_> =
            telling.flat_map(|at| [column(at), column(at + columns.size)]).collect();
        let places =
            space.parts().flat_map(|(name, size)| (0..size).map(move |index| (name, index)));
        let leak = places.enumerate().find(|(at, _)| {
            !columns.all().contains(at)
                && secrets.iter().any(|secret| correlation(&column(*at), secret).abs() > 0.999)
        });
        if let Some((_, (name, index))) = leak {
            let part = if name == UNNAMED_PART {
                "the observation".into()
            } else {
                format!("observation {name:?}")
            };
            advise(
                "leak",
                format!(
                    "Value {index} of {part} gives the desired goal away, and hindsight cannot change it there. Take it out of _observe(): Knack adds the goal itself."
                ),
            );
        }
    }

    pub fn review(
        &mut self,
        steps: u64,
        success_rate: f64,
        rule: &GoalRule,
        scalars: &mut Scalars,
    ) {
        let Rates { relabelled_successes, moved, outside, wild_values } = &self.shares;
        let [relabelled, moved, outside, wild] =
            [relabelled_successes, moved, outside, wild_values].map(|share| share.value());
        let tolerance =
            f64::from(rule.tolerance) * self.start_distances.0 as f64 / self.start_distances.1;
        let figures = [
            ("relabelled_success_rate", relabelled),
            ("goal_moved_rate", moved),
            ("tolerance_share", tolerance),
            ("unreached_goal_rate", outside),
            ("wild_value_rate", wild),
        ];
        scalars.extend(figures.map(|(name, value)| (format!("hindsight/{name}"), value)));
        if steps < self.reviewed.0 + REVIEW_STEPS {
            return;
        }
        let is_flat = success_rate < GOOD_SUCCESS && success_rate < self.reviewed.1 + LEAST_GAIN;
        (self.reviewed, self.shares) = ((steps, success_rate), Rates::default());
        self.advice.remove("flat");
        if !is_flat {
            return;
        }
        let percent = |share: f64| format!("{:.1}%", 100.0 * share);
        let findings = [
            (
                moved < 0.1,
                format!(
                    "The achieved goal moves in only {} of the episodes, so hindsight has little to learn from: start closer, with a curriculum, or add demonstrations.",
                    percent(moved)
                ),
            ),
            (
                relabelled < 0.05,
                format!(
                    "Only {} of the hindsight goals are reached: use the future strategy, a wider tolerance or shorter episodes.",
                    percent(relabelled)
                ),
            ),
            (
                tolerance < 0.02 && !rule.is_scripted,
                format!(
                    "The tolerance is {} of the usual distance to the goal: widen it for training.",
                    percent(tolerance)
                ),
            ),
            (
                outside > 0.3,
                format!(
                    "{} of the desired goals lie outside all that was ever achieved: check that both are in the same frame and can be reached, or use a curriculum.",
                    percent(outside)
                ),
            ),
            (
                wild > 0.05,
                format!(
                    "{} of the critic's values are out of the possible range: lower learning_rate or updates_per_step.",
                    percent(wild)
                ),
            ),
        ];
        let mut causes: Vec<_> =
            findings.into_iter().filter_map(|(is_found, text)| is_found.then_some(text)).collect();
        if causes.is_empty() {
            causes.push(
                "Hindsight looks healthy, so give it more steps, a curriculum or demonstrations."
                    .into(),
            );
        }
        self.advice.insert(
            "flat".into(),
            format!("Success is flat at {:.0}%. {}", 100.0 * success_rate, causes.join(" ")),
        );
    }
}

/// Pearson's; 0 if either side is constant.
fn correlation(a: &[f32], b: &[f32]) -> f32 {
    let [a, b] = [a, b].map(|values| RunningMoments::of(values, 1).normalizer().applied(values));
    a.iter().zip(&b).map(|(a, b)| a * b).sum::<f32>() / a.len().max(1) as f32
}
