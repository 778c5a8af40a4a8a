//! The poses that go with each transition, for a taste about what is seen.

use crate::clips::Body;
use knack_play::agent::Agent;
use knack_taste::formula::RULE_PART;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Poses {
    /// By agent, with the poses at its last decision.
    bodies: BTreeMap<u64, (Body, Vec<f32>)>,
    /// By agent: what a judge's rule gave for its latest step, where that is the reward.
    pub rule_scores: BTreeMap<u64, f32>,
}

impl Poses {
    /// Call at each decision and at each end. Gives the poses at the last call, and then those now.
    pub fn advance(&mut self, agent: &Agent, parts: &[String]) -> Vec<f32> {
        let (body, last) = self.bodies.entry(agent.id).or_default();
        if !agent.is_gone() && (!body.is_of(agent) || body.parts != parts) {
            *body = Body::with_parts(agent, parts.to_vec());
        }
        let mut now = body.poses().to_vec();
        if let Some(first) = now.first_mut().filter(|_| parts == [RULE_PART]) {
            *first = self.rule_scores.get(&agent.id).copied().unwrap_or(0.0);
        }
        let before = if last.len() == now.len() { &*last } else { &now };
        let both = [&before[..], &now].concat();
        *last = now;
        both
    }

    pub fn remove(&mut self, agent: u64) {
        self.bodies.remove(&agent);
        self.rule_scores.remove(&agent);
    }
}
