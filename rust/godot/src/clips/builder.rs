//! A clip in the making: the transitions so far.

use super::Body;
use knack_data::clip::{Clip, ClipInfo, Ending, Id, Source};
use knack_data::motion::Motion;
use knack_infer::policy::Behavior;
use knack_play::agent::{AgentView, Assignment, Driver};

#[derive(Clone)]
pub struct ClipBuilder {
    /// The decisions of the episode before the clip.
    pub first_step: u64,
    pub steps: usize,
    /// Who made the first decision; a clip has one player.
    pub source: Option<Source>,
    policy_steps: u64,
    has_actions: bool,
    observations: Vec<f32>,
    actions: Vec<f32>,
    masks: Vec<bool>,
    /// The episode's sum in each channel at the start of the clip and after each step.
    sums: Vec<Vec<f64>>,
    channels: Vec<String>,
    body: Body,
    poses: Vec<f32>,
}

impl ClipBuilder {
    pub fn begin(view: &AgentView, body: Body) -> Self {
        let mut builder = Self {
            first_step: view.length,
            steps: 0,
            source: None,
            policy_steps: 0,
            has_actions: true,
            observations: Vec::new(),
            actions: Vec::new(),
            masks: Vec::new(),
            sums: Vec::new(),
            channels: Vec::new(),
            body,
            poses: Vec::new(),
        };
        builder.note(view);
        builder
    }

    /// Adds the step that led to `view`. False if another player made it.
    pub fn extend(&mut self, view: &AgentView, assignment: &Assignment) -> bool {
        let (source, policy_steps) = match &assignment.driver {
            Driver::Manual => (Source::Manual, 0),
            Driver::Scripted => (Source::Policy, 0),
            Driver::Remote => (Source::Training, 0),
            Driver::Fixed(policy, _) => (Source::Policy, policy.0.steps),
            Driver::Learner(_, policy) => (Source::Training, policy.0.steps),
        };
        self.policy_steps = policy_steps;
        self.has_actions &= !view.action.is_empty();
        self.masks.extend_from_slice(view.mask);
        self.steps += 1;
        self.note(view);
        *self.source.get_or_insert(source) == source
    }

    fn note(&mut self, view: &AgentView) {
        self.observations.extend_from_slice(view.observation);
        self.poses.extend_from_slice(self.body.poses());
        self.actions.extend_from_slice(view.action);
        self.actions.resize((self.steps + 1) * view.action_size, 0.0);
        self.sums.push(view.channels.iter().map(|(_, sum)| *sum).collect());
        // Within an episode, channels are only ever added at the end.
        let new = view.channels.iter().skip(self.channels.len());
        self.channels.extend(new.map(|(name, _)| name.to_string()));
    }

    /// Forgets all but its last `steps`.
    pub fn keep_last(&mut self, steps: usize) {
        let (dropped, rows) = (self.steps.saturating_sub(steps), self.steps + 1);
        for table in [&mut self.observations, &mut self.actions, &mut self.poses] {
            table.drain(..dropped * (table.len() / rows));
        }
        self.masks.drain(..dropped * (self.masks.len() / self.steps.max(1)));
        self.sums.drain(..dropped);
        (self.steps, self.first_step) = (self.steps - dropped, self.first_step + dropped as u64);
    }

    /// A name for the episode that comes from what happened, so that a repeated run repeats it.
    pub fn fingerprint(&self) -> Id {
        let numbers = self.observations.iter().chain(&self.actions);
        Id::of(&numbers.flat_map(|number| number.to_le_bytes()).collect::<Vec<_>>())
    }

    pub fn finish(self, behavior: Behavior, episode: Id, ending: Ending, seconds: f32) -> Clip {
        let sum = |sums: &[f64], channel: usize| sums.get(channel).copied().unwrap_or(0.0);
        let channels = self.channels.len();
        let rewards = self.sums.windows(2).flat_map(|two| {
            (0..channels).map(move |at| (sum(&two[1], at) - sum(&two[0], at)) as f32)
        });
        let info = ClipInfo {
            behavior,
            steps: self.steps,
            seconds,
            episode,
            first_step: self.first_step,
            ending,
            source: self.source.unwrap_or(Source::Manual),
            policy_steps: self.policy_steps,
            has_actions: self.has_actions,
            is_remainder: false,
            recorded_at: knack_data::labels::microseconds(),
            channels: self.channels,
            stage: None,
        };
        Clip {
            info,
            rewards: rewards.collect(),
            observations: self.observations,
            actions: self.actions,
            masks: self.masks,
            tracks: Vec::new(),
            motion: Motion { parts: self.body.parts, poses: self.poses },
        }
    }
}
