//! `KnackRewardChannel`.

use super::node::{channel_named, not_finite};
use crate::agent::RewardTerm;
use godot::classes::Curve;
use godot::prelude::*;
use knack_data::channels::{Channel, Kind, Schedule};

const SCHEDULE_PIECES: u16 = 100;

/// Gives a reward channel its kind, its weight and a schedule.
///
/// Put it under an `RLAgent`, and name it after a channel of `add_reward()` or of another reward
/// node. It changes what the learner gets; returns are still reported as raw sums. It is read when
/// training starts.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackRewardChannel {
    /// The channel that this describes. If empty, this node's name in snake case.
    #[export]
    channel: GString,

    /// Outcome is what the task is for, and Progress leads there. Path is how it was done, and is
    /// scaled to the outcome. With Learned or Curiosity, the weight and schedule apply to the
    /// reward model or to curiosity.
    #[export(enum = (Outcome = 0, Path = 1, Progress = 2, Learned = 3, Curiosity = 4))]
    kind: i64,

    /// Multiplies the channel's rewards. With 0 the channel is only logged.
    #[export]
    #[init(val = 1.0)]
    weight: f64,

    /// Multiplies the weight as training goes on, from the curve's left edge to its right.
    #[export]
    schedule: Option<Gd<Curve>>,

    /// The steps in which the schedule reaches its right edge, where it stays. 0 is the whole run.
    #[export(range = (0.0, 1000000.0, or_greater, hide_slider))]
    schedule_steps: i64,

    base: Base<Node>,
}

#[godot_api]
impl KnackRewardChannel {
    /// What the task is for. A channel that nothing describes is of this kind.
    #[constant]
    const KIND_OUTCOME: i64 = 0;
    /// Rules and costs, which are scaled to the outcome.
    #[constant]
    const KIND_PATH: i64 = 1;
    /// Steps towards the outcome.
    #[constant]
    const KIND_PROGRESS: i64 = 2;
    /// The reward model's reward.
    #[constant]
    const KIND_LEARNED: i64 = 3;
    /// Curiosity's reward.
    #[constant]
    const KIND_CURIOSITY: i64 = 4;
}

reward_node!(KnackRewardChannel);

impl KnackRewardChannel {
    fn term(node: Gd<Self>) -> Gd<Self> {
        node
    }

    fn kind(&self) -> Option<Kind> {
        Kind::ALL.get(usize::try_from(self.kind).ok()?).copied()
    }

    fn channel(&self) -> Channel {
        let sampled = |curve: &Gd<Curve>| {
            let at = |piece| f32::from(piece) / f32::from(SCHEDULE_PIECES);
            let sample = |piece| {
                f64::from(
                    curve.sample(curve.get_min_domain() + at(piece) * curve.get_domain_range()),
                )
            };
            let steps = self.schedule_steps.max(0) as u64;
            Schedule { factors: (0..=SCHEDULE_PIECES).map(sample).collect(), steps }
        };
        Channel {
            weight: self.weight,
            schedule: self.schedule.as_ref().map(sampled),
            ..channel_named(&self.channel, &self.base(), self.kind().unwrap_or(Kind::Outcome))
        }
    }

    fn problems(&self) -> Vec<String> {
        let has_no_points = self.schedule.as_ref().is_some_and(|it| it.get_point_count() == 0);
        let problems = [
            self.kind().is_none().then(|| format!("kind is {}, which is no kind.", self.kind)),
            not_finite("weight", self.weight, &self.channel()),
            has_no_points.then(|| "schedule has no points; draw it, or clear it.".into()),
        ];
        problems.into_iter().flatten().collect()
    }
}

impl RewardTerm for Gd<KnackRewardChannel> {
    fn channel(&self) -> Channel {
        self.bind().channel()
    }

    fn problems(&self) -> Vec<String> {
        self.bind().problems()
    }

    fn pays(&self) -> bool {
        false
    }
}
