//! What an agent returns for the session's mode to act on.

use super::assignment::{Assignment, LearnerId};
use super::transition::OwnedTransition;
use godot::builtin::GString;
use knack_data::rollout::{Outcome, Transition};
use knack_infer::episode::Episode;
use knack_infer::goal::GoalRule;
use std::rc::Rc;

pub enum Event {
    /// It has made a decision, which closes the transition of the one before.
    Decided(Option<OwnedTransition>),
    /// A learner's step was judged by this rule.
    GoalJudged(LearnerId, GoalRule),
    EpisodeEnded(EpisodeEnd),
    /// Its node has left the tree.
    Left,
}

pub struct EpisodeEnd {
    pub episode: Episode,
    /// Of the last decision, as is the reward. `None` if there was no decision.
    pub assignment: Option<Rc<Assignment>>,
    pub reward: f64,
    pub(super) transition: Option<OwnedTransition>,
    /// Whether a learner has shared the episode with any driver but the game itself.
    pub(super) is_shared: bool,
}

impl EpisodeEnd {
    fn open_transition(&mut self) -> Option<&mut OwnedTransition> {
        self.transition.as_mut().filter(|it| !it.is_handed_over)
    }

    /// Pays the last decision for what came about this many ticks after the episode's end.
    pub(crate) fn add_late_reward(&mut self, amount: f64, channel: &GString, ticks: u64) {
        let Some(assignment) = self.assignment.clone().filter(|_| amount != 0.0) else { return };
        *self.episode.channels.entry(channel.to_string()).or_default() += amount;
        self.reward += amount;
        if let Some((transition, learner)) = self.open_transition().zip(assignment.learner.as_ref())
        {
            let decisions = ticks.checked_div(assignment.decision_period.into()).unwrap_or(0);
            let discounted = amount * learner.gamma.powf(decisions as f64);
            transition.add_reward(discounted as f32, channel, learner);
        }
    }

    /// An episode that was cut short turns out to have nothing more to earn.
    pub(crate) fn make_final(&mut self) {
        if std::mem::take(&mut self.episode.truncated) {
            self.open_transition().into_iter().for_each(|it| it.outcome = Outcome::Ended);
        }
    }
}

impl Event {
    /// The transition that it closes for a learner, with the episode if that learner played all of it.
    pub fn transition(&self) -> Option<(LearnerId, Transition<'_>, Option<Episode>)> {
        let (transition, episode) = match self {
            Self::Decided(transition) => (transition.as_ref()?, None),
            Self::EpisodeEnded(end) => {
                (end.transition.as_ref()?, (!end.is_shared).then(|| end.episode.clone()))
            }
            Self::GoalJudged(..) | Self::Left => return None,
        };
        Some((transition.learner, transition.borrowed(), episode))
    }
}
