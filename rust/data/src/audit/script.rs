//! Ways to play that need no policy.

use super::Attempt;
use super::statistics::mean;
use knack_infer::normalizer::RunningMoments;
use knack_infer::random::Rng;
use knack_infer::space::ActionSpace;
use rand::RngExt;
use rand::seq::IteratorRandom;

/// The chance that wandering keeps its action for one more decision.
const PERSISTENCE: f64 = 0.9;
/// The chance that a new action of wandering says that it is done.
const CLAIM: f64 = 0.1;
/// The first choice counts as doing nothing, unless another stirs less than this share as much.
const STILLER: f64 = 0.5;

#[derive(Clone, Debug)]
pub enum Script {
    /// Holds this action.
    Idle(Vec<f32>),
    Random,
    Wandering,
}

impl Script {
    /// `previous` is empty at the start of an episode. `done` names the action that claims success.
    pub fn act(
        &self,
        (space, done): (&ActionSpace, Option<&str>),
        previous: &[f32],
        mask: &[bool],
        rng: &mut Rng,
    ) -> Vec<f32> {
        let held = match self {
            Self::Idle(action) => action,
            Self::Wandering if rng.random_bool(PERSISTENCE) => previous,
            _ => &[],
        };
        let mut action = vec![0.0; space.size()];
        for (column, value) in action[..space.continuous_size()].iter_mut().enumerate() {
            *value = held.get(column).copied().unwrap_or_else(|| match self {
                Self::Idle(_) => 0.0,
                _ => rng.random_range(-1.0..=1.0),
            });
        }
        for part in space.discrete_parts() {
            let allowed = || part.columns.clone().filter(|at| mask[at - space.continuous_size()]);
            let is_claim = done == Some(part.name.as_str());
            let chosen = match self {
                Self::Idle(_) if is_claim => allowed().next(),
                _ if let Some(at) = allowed().find(|&at| held.get(at) == Some(&1.0)) => Some(at),
                Self::Idle(_) => allowed().next(),
                Self::Wandering if is_claim && !rng.random_bool(CLAIM) => allowed().next(),
                _ => allowed().choose(rng),
            };
            chosen.into_iter().for_each(|at| action[at] = 1.0);
        }
        action
    }
}

/// Doing nothing: zeros, and of each discrete part the choice that changed the observation least.
pub fn stillest_action(space: &ActionSpace, attempts: &[&Attempt]) -> Vec<f32> {
    let mut stirs = vec![Vec::new(); space.size()];
    let width = attempts.first().map_or(0, |attempt| attempt.clip.observation(0).len());
    let mut moments = RunningMoments::new(width);
    attempts.iter().for_each(|attempt| moments.add(&attempt.clip.observations));
    let spreads = moments.normalizer().std;
    for Attempt { clip, .. } in attempts.iter().copied() {
        for step in 0..clip.info.steps {
            let changes = clip.observation(step).iter().zip(clip.observation(step + 1));
            let stir: f32 = changes.zip(&spreads).map(|((a, b), std)| (b - a).abs() / std).sum();
            let actions = clip.action(step).iter().zip(clip.previous_action(step));
            for (stirs, _) in stirs.iter_mut().zip(actions).filter(|(_, it)| *it == (&1.0, &1.0)) {
                stirs.push(f64::from(stir));
            }
        }
    }
    let mut action = vec![0.0; space.size()];
    for part in space.discrete_parts() {
        let first = part.columns.start;
        let tried = part.columns.clone().filter(|&at| !stirs[at].is_empty());
        let stillest = tried.min_by(|&a, &b| mean(&stirs[a]).total_cmp(&mean(&stirs[b])));
        let is_stiller = |at: &usize| mean(&stirs[*at]) < STILLER * mean(&stirs[first]);
        action[stillest.filter(is_stiller).unwrap_or(first)] = 1.0;
    }
    action
}
