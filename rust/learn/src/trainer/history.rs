//! Keeps what a policy has earned, and compares that with what it earns after an edit.

use super::{FEWEST_EPISODES, LATEST_EPISODES, Trainer};
use crate::adaptation::{self, NOTABLE_LOSS, Probation};
use knack_data::rollout::Rollout;
use knack_infer::episode::Score;
use knack_infer::policy::{History, Policy, Returns};

impl Trainer {
    /// Lets the policy that it starts from explore again, once its first episodes show how much it must.
    pub fn adapt(&mut self, start: &Policy) {
        self.probation = Some(Probation::new(start.history.returns, false));
    }

    pub(crate) fn watch_resumed_policy(&mut self) {
        self.probation = self.returns().map(|before| Probation::new(Some(before), true));
    }

    pub(super) fn history(&self) -> History {
        let on_probation = self.probation.as_ref().and_then(|probation| probation.before);
        History {
            arrangements: self.arrangements.clone(),
            returns: on_probation.or(self.returns()),
        }
    }

    fn returns(&self) -> Option<Returns> {
        let latest = Score::of(self.recent.iter().rev().take(LATEST_EPISODES))?;
        let is_whole_task = self.curriculum.difficulty(&self.settings) == 1.0;
        Some(adaptation::returns(self.untrained_return.filter(|_| is_whole_task)?, &latest))
    }

    /// Call after each update.
    pub(super) fn follow_returns(&mut self, rollout: &Rollout) {
        let Some(probation) = &mut self.probation else {
            if self.untrained_return.is_none() && self.recent.len() >= FEWEST_EPISODES {
                self.untrained_return = Score::of(&self.recent).map(|score| score.mean_return);
            }
            return;
        };
        let now = probation.watch(&rollout.episodes, rollout.len());
        let Some(now) = now.filter(|_| !self.learner.is_warming_up()) else { return };
        let Some(Probation { before, is_resumed, .. }) = self.probation.take() else { return };
        let loss = before.map_or(0.0, |before| adaptation::loss(before, &now));
        // A learned reward is meant to cost some return, and an anchor to keep the policy as it is.
        let is_anchored = self.learner.baseline().is_some() && self.settings.kl_budget > 0.0;
        if is_anchored || self.has_learned_reward() || (is_resumed && loss < NOTABLE_LOSS) {
            return;
        }
        let gain = before.map_or(0.0, |before| before.mean - before.untrained);
        self.untrained_return = Some(now.mean_return - (1.0 - loss) * gain);
        self.learner.loosen(loss);
        if let Some(before) = before.filter(|_| loss >= NOTABLE_LOSS) {
            self.notes.push(format!(
                "In training the policy earned {:.2} before, and now earns {:.2}. The reward, the level or its senses have changed, so it learns anew.",
                before.mean, now.mean_return
            ));
        }
    }
}
