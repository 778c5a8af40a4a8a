//! What an agent returns for the session's mode to act on.

use super::assignment::{Assignment, LearnerId};
use super::transition::OwnedTransition;
use knack_data::rollout::Transition;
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
