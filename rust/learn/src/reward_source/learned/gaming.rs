//! Watches for the signs that a policy games the reward model.

use crate::anchor::KL_TAG;
use knack_data::run_folder::metrics::Scalars;
use knack_data::settings::Settings;
use knack_infer::episode::Score;
use knack_taste::model::Taste;
use knack_taste::promise::Measure;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const SPREAD_TAG: &str = "reward_model/spread";
/// Times the budget, or times the default one where the anchor is off.
const KL_ALARM: f64 = 3.0;
/// A tight budget is overshot while the anchor's weight catches up, and that is no gaming.
const LEAST_KL_ALARM: f64 = 2.0;
/// Times the spread on the first rollout of the same model.
const SPREAD_ALARM: f64 = 3.0;
/// A rise in the learned reward under one model, in standard deviations of the labelled steps.
const CLIMB_ALARM: f64 = 1.5;
/// The fall in success rate, or in return as a share of its size, that counts as a loss.
const TASK_ALARM: f64 = 0.2;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Watch {
    /// A number that tells this model from others, and its mean reward and spread on its first rollout.
    first_seen: Option<(u32, f64, f64)>,
    /// What the learned reward rose by under earlier models, and so far under this one.
    gains: (f64, f64),
    /// The first warning of each kind under this model.
    pub warnings: BTreeMap<String, String>,
}

impl Watch {
    /// Takes the mean learned reward of a fresh rollout, and the ensemble's spread on it.
    pub fn note_rewards(&mut self, taste: &Taste, mean: f64, spread: f64, scalars: &mut Scalars) {
        scalars.extend([("reward_model/mean_reward".into(), mean), (SPREAD_TAG.into(), spread)]);
        let of_ensemble = taste.ensemble.iter().map(|(ensemble, _)| ensemble.members[0].std);
        let mark =
            of_ensemble.chain(taste.formula.terms.iter().map(|term| term.1)).sum::<f32>().to_bits();
        if self.first_seen.is_none_or(|(seen, ..)| seen != mark) {
            (self.first_seen, self.gains) =
                (Some((mark, mean, spread)), (self.gains.0 + self.gains.1, 0.0));
            self.warnings.clear();
        }
        self.gains.1 = self.first_seen.map_or(0.0, |(_, first, _)| mean - first);
    }

    /// `task` has the score before the policy changed, and the recent one.
    pub fn look_for_signs(
        &mut self,
        task: Option<(&Score, &Score)>,
        has_ensemble: bool,
        settings: &Settings,
        scalars: &mut Scalars,
    ) {
        // A formula says what it rewards, and a policy is meant to go far with it.
        let is_wary = has_ensemble || settings.stop_on_gaming;
        let budget = if settings.kl_budget > 0.0 {
            settings.kl_budget
        } else {
            Settings::default().kl_budget
        };
        let mut signs = Vec::new();
        if let Some(divergence) =
            scalars.get(KL_TAG).filter(|&&it| it > LEAST_KL_ALARM.max(KL_ALARM * budget))
            && (is_wary || settings.kl_budget > 0.0)
        {
            signs.push(("kl", format!("it has moved far from where it started ({divergence:.1} nats a decision); turn kl_budget on, or lower it")));
        }
        if let Some((_, _, first)) = self.first_seen
            && let Some(spread) =
                scalars.get(SPREAD_TAG).filter(|&&spread| spread > SPREAD_ALARM * first.max(0.1))
        {
            signs.push(("spread", format!("it goes where the ensemble disagrees ({spread:.2}, up from {first:.2}); label its recent clips")));
        }
        // From scratch, a steep climb is only the task being learned.
        if is_wary && self.gains.1 > CLIMB_ALARM && scalars.contains_key(KL_TAG) {
            signs.push(("climb", format!("it earns far more than the labelled clips did ({:.1} standard deviations more since the last labels); label its recent clips", self.gains.1)));
        }
        if let Some(words) = task.and_then(|(before, now)| fall(before, now))
            && settings.task_reward_weight > 0.0
            && self.gains.0 + self.gains.1 > 0.0
        {
            signs.push(("task", format!("the learned reward rose while {words}; lower learned_reward_weight, or roll back")));
        }
        scalars.insert("reward_model/gaming_signs".into(), signs.len() as f64);
        for (kind, sign) in signs {
            self.warnings
                .entry(kind.into())
                .or_insert_with(|| format!("The policy may be gaming the reward model: {sign}."));
        }
    }
}

/// In words, if it is large enough for an alarm.
fn fall(before: &Score, now: &Score) -> Option<String> {
    if Measure::for_success_rate(before.success_rate) == Measure::Success {
        let [before, now] = [before, now].map(|score| 100.0 * score.success_rate);
        return (before - now > 100.0 * TASK_ALARM)
            .then(|| format!("success fell from {before:.0}% to {now:.0}%"));
    }
    let noise =
        3.0 * before.std_return * (1.0 / before.episodes as f64 + 1.0 / now.episodes as f64).sqrt();
    let size = before.mean_return.abs().max(before.std_return);
    let (before, now) = (before.mean_return, now.mean_return);
    (before - now - noise > TASK_ALARM * size)
        .then(|| format!("the return fell from {before:.2} to {now:.2}"))
}
