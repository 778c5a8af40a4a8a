//! A clip that is made in memory, by someone who sees an agent only after each decision.

use super::{Body, ClipBuilder};
use godot::prelude::*;
use knack_data::clip::{Clip, Ending, Id, MAX_STEPS};
use knack_infer::episode::Episode;
use knack_infer::policy::Behavior;
use knack_play::agent::{Agent, AgentView, Assignment};
use knack_taste::stretch::step_seconds;
use std::rc::Rc;

#[derive(Clone)]
pub struct Tape {
    pub builder: ClipBuilder,
    /// The decision whose result is not known yet.
    assignment: Option<Rc<Assignment>>,
    action: Vec<f32>,
    mask: Vec<bool>,
    channels: Vec<(GString, f64)>,
}

impl Tape {
    pub fn begin(agent: &Agent) -> Self {
        let body = Body::of(agent);
        agent.view(|view| {
            let builder = ClipBuilder::begin(&AgentView { action: &[], ..*view }, body);
            let (assignment, action, mask, channels) = Default::default();
            let mut tape = Self { builder, assignment, action, mask, channels };
            tape.open_step(view);
            tape
        })
    }

    pub fn note_decision(&mut self, agent: &Agent) {
        agent.view(|view| {
            self.close_step(view);
            self.open_step(view);
        });
    }

    pub fn note_end(&mut self, agent: &Agent, episode: &Episode) {
        let mut channels = std::mem::take(&mut self.channels);
        for (name, &sum) in &episode.channels {
            match channels.iter_mut().find(|(known, _)| *known == name.as_str()) {
                Some(channel) => channel.1 = sum,
                None => channels.push((name.into(), sum)),
            }
        }
        agent.view(|view| self.close_step(&AgentView { channels: &channels, ..*view }));
    }

    pub fn finish(self, behavior: &Behavior) -> Clip {
        let seconds = self.builder.steps as f32 * step_seconds(behavior);
        self.builder.finish(behavior.clone(), Id::of(&[]), Ending::Continues, seconds)
    }

    fn open_step(&mut self, view: &AgentView) {
        self.assignment = view.assignment.cloned();
        view.action.clone_into(&mut self.action);
        view.mask.clone_into(&mut self.mask);
        view.channels.clone_into(&mut self.channels);
    }

    fn close_step(&mut self, view: &AgentView) {
        if let Some(assignment) =
            self.assignment.as_ref().filter(|_| self.builder.steps < MAX_STEPS)
        {
            self.builder
                .extend(&AgentView { action: &self.action, mask: &self.mask, ..*view }, assignment);
        }
    }
}
