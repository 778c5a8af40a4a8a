//! Keeps agents in step for a trainer in another process, which wants them all at once.

use anyhow::{Result, bail, ensure};
use knack_infer::episode::Episode;
use knack_play::agent::{Agent, Assignment, Clock, Driver, Event};
use knack_play::session::{Mode, Roster, Side};
use std::collections::HashMap;
use std::rc::Rc;

/// The end of an episode that the trainer has not heard of.
pub struct FinalStep {
    pub observation: Vec<f32>,
    /// Of the last decision.
    pub reward: f64,
    pub episode: Episode,
}

pub struct Serving {
    pub clock: Rc<Clock>,
    pub period: u32,
    /// Whether the trainer chose the period, rather than the scene.
    pub is_period_given: bool,
    /// By agent.
    pub final_steps: HashMap<u64, FinalStep>,
}

impl Mode for Serving {
    /// An episode is set up one tick before a common decision, once the end of the last is told.
    fn may_reset(&self, agent: &Agent) -> bool {
        let starts_period = |ahead| self.clock.starts_period(self.period, ahead);
        (starts_period(0) || !self.final_steps.contains_key(&agent.id)) && starts_period(1)
    }

    fn begin_match(&mut self, _id: u64, sides: &[Side]) -> Result<()> {
        bail!(
            "{}: that protocol needs an answer from every agent at every step, and a team's members may wait; remove the KnackTeam nodes to serve",
            sides[0].path
        )
    }

    fn assign(&mut self, agent: &Agent, assignment: &mut Assignment, _: &Roster) -> Result<()> {
        if !assignment.config.follows_command() {
            return assignment.take_own_policy(agent);
        }
        let (own, shared) = (assignment.decision_period, self.period);
        ensure!(
            self.is_period_given || own == shared,
            "decision_period is {own} here but {shared} on the first agent, and that protocol steps all together"
        );
        (assignment.driver, assignment.decision_period) = (Driver::Remote, shared);
        Ok(())
    }

    fn handle(&mut self, agent: &Agent, event: &Event) {
        if let Event::EpisodeEnded(end) = event
            && end.assignment.as_ref().is_some_and(|last| last.driver == Driver::Remote)
        {
            let observation = agent.view(|view| view.observation.to_vec());
            let step = FinalStep { observation, reward: end.reward, episode: end.episode.clone() };
            self.final_steps.insert(agent.id, step);
        }
    }
}
