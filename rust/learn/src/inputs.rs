//! How a learner scales its inputs, and what becomes of those that never varied.
//!
//! While an input is constant the networks see it as 0. A policy is handed out with weights of zero
//! and a spread of 1 for it, so that no other value has an effect in play.

use knack_data::settings::Settings;
use knack_infer::goal::GoalColumns;
use knack_infer::input::InputLayout;
use knack_infer::input_moments::InputMoments;
use knack_infer::model::Model;
use knack_infer::normalizer::{IGNORED, Normalizer};
use knack_infer::policy::{HeadKind, Policy};
use knack_infer::space::Spaces;

/// What a policy file of version 1 holds as the spread of a constant input.
const SPREAD_OF_CONSTANT_IN_VERSION_1: f32 = 1e-4;
/// In the old scaling's standard deviations. An unchanged scene stays well within it.
const WIDEST_SPREAD: f32 = 2.0;
const FEWEST_ROWS_TO_WIDEN: u64 = 2000;

/// A policy that was started from keeps its scaling, or it would change without learning. It has
/// none for the inputs that it ignores, so those are scaled by what has been `seen` since.
pub fn normalizer((seen, model): (&InputMoments, &Model), baseline: Option<&Policy>) -> Normalizer {
    let own = seen.normalizer(model);
    let Some(baseline) = baseline else { return own };
    let mut kept = baseline.normalizer.clone();
    if seen.has_fixed_floor() {
        return kept;
    }
    for at in 0..kept.std.len() {
        if kept.std[at] == 1.0
            && baseline.model.ignores(&baseline.parameters, at)
            && seen.count() > 0
        {
            (kept.mean[at], kept.std[at]) = (own.mean[at], own.std[at]);
        }
    }
    kept
}

/// In a new level an input may range far more widely than a policy knows, such as the height of a
/// car that learned on flat ground. It is scaled down, or the networks would see only its limits.
pub fn widen(
    normalizer: &mut Normalizer,
    (seen, model): (&InputMoments, &Model),
    settings: &Settings,
) {
    // An anchor compares both policies on the same scaled inputs.
    if settings.kl_budget > 0.0 || seen.count() < FEWEST_ROWS_TO_WIDEN {
        return;
    }
    let now = seen.normalizer(model);
    for (at, std) in normalizer.std.iter_mut().enumerate().filter(|(at, _)| now.std[*at] != IGNORED)
    {
        *std = std.max(now.std[at].hypot(now.mean[at] - normalizer.mean[at]) / WIDEST_SPREAD);
    }
}

/// With goals in the agent's own frame, makes the networks ignore where on the map it is.
pub fn hide_place_on_map(normalizer: &mut Normalizer, spaces: &Spaces, layout: InputLayout) {
    let Some(goals) = GoalColumns::of(&spaces.observation) else { return };
    let observations = normalizer.std.chunks_mut(spaces.observation.size());
    for spreads in observations.take(layout.observation_stack) {
        goals.place_on_map().for_each(|at| spreads[at] = IGNORED);
    }
}

/// Lets an input that starts to vary do so from weights of zero, as in the policy that played.
/// With no other input the random weights stay, since a ReLU that only ever sees 0 cannot learn.
pub fn clear_ignored(normalizer: &Normalizer, model: &Model, parameters: &mut [f32]) {
    if normalizer.std.iter().any(|&std| std != IGNORED) {
        normalizer.zero_ignored(model, parameters);
    }
}

/// Turns a policy with a learner's normalizer into one that can be played and stored.
pub fn playable(mut policy: Policy) -> Policy {
    policy.normalizer.zero_ignored(&policy.model, &mut policy.parameters);
    Policy { normalizer: policy.normalizer.stored(), ..policy }
}

/// `policy` made ready to learn on from. It acts the same on all that it saw in training.
pub fn starting_point(policy: &Policy, sees_previous_action: bool) -> Policy {
    let mut policy =
        if sees_previous_action { policy.with_previous_action() } else { policy.clone() };
    policy.unstyled = None;
    // An imported policy has no steps, and may have any spread.
    if policy.head == HeadKind::Unstated && policy.steps > 0 {
        let spreads = policy.normalizer.std.iter_mut();
        spreads
            .filter(|std| **std == SPREAD_OF_CONSTANT_IN_VERSION_1)
            .for_each(|std| *std = IGNORED);
    }
    playable(policy)
}
