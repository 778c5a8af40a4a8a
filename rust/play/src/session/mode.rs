//! What the agents are being used for.

use super::{Roster, Side, Verdict};
use crate::agent::{Agent, AgentConfig, Assignment, Driver, Event};
use anyhow::Result;
use knack_data::groups::StartSeeds;
use knack_infer::policy::{Batch, Policy};
use std::any::Any;
use std::sync::Arc;

/// Playing, training, evaluating, serving or feeding. The methods stand in the order of a tick.
///
/// The session is borrowed while one runs, so none may call a script, or print.
pub trait Mode: Any {
    /// Before the agents' step.
    fn begin_tick(&mut self, _roster: &Roster) -> Result<()> {
        Ok(())
    }

    /// Whether agents learn in it, and so need their resets even in a game that keeps those out.
    fn is_training(&self) -> bool {
        false
    }

    /// False keeps an agent waiting between two episodes.
    fn may_reset(&self, _agent: &Agent) -> bool {
        true
    }

    /// Just before an agent's reset. Gives its seeds, where starts are to repeat.
    fn plan_episode(&mut self, _agent: &Agent) -> Option<StartSeeds> {
        None
    }

    /// The curriculum's difficulty for an agent, which has no id outside the tree.
    fn difficulty(&mut self, _agent: Option<u64>, _config: &AgentConfig) -> Option<f64> {
        None
    }

    /// Once the agents of a match have their seats, before any of them decides.
    fn begin_match(&mut self, _id: u64, _sides: &[Side]) -> Result<()> {
        Ok(())
    }

    /// Decides who drives an agent, and checks that the two fit. `assignment` comes as a manual one.
    fn assign(&mut self, agent: &Agent, assignment: &mut Assignment, roster: &Roster)
    -> Result<()>;

    /// Goes up whenever the assignments that it has made no longer hold.
    fn revision(&self) -> u64 {
        0
    }

    /// Before each decision.
    fn intervene(&mut self, _agent: &Agent, _assignment: &Assignment) -> Option<Intervention> {
        None
    }

    /// Makes the decision of an agent whose driver is [`Driver::Scripted`].
    fn decide_by_script(&mut self, _agent: &Agent, _assignment: &Assignment) {}

    /// Makes the decisions of all agents that share `driver`. `None` leaves that to its policy.
    fn decide(&mut self, _driver: &Driver, _batch: &mut Batch) -> Option<Result<()>> {
        None
    }

    /// May change the sample that `policy` has made for an agent, in this `row` of the batch.
    fn vary(&mut self, _agent: &Agent, _policy: &Policy, _batch: &mut Batch, _row: usize) {}

    fn handle(&mut self, _agent: &Agent, _event: &Event) {}

    /// Before the ends of its episodes. The match may have begun under another mode.
    fn end_match(&mut self, _id: u64, _verdict: Verdict) {}

    /// A fault was reported to [`crate::diagnostics`].
    fn stop_after_fault(&mut self) {}
}

pub enum Intervention {
    /// This policy makes the decision, in place of the assigned driver.
    Play(Arc<Policy>),
    /// Its `_manual_action` does.
    PlayByHand,
    /// The episode is cut short.
    Restart,
}

/// Each agent plays its own `trained_policy`.
pub struct Playing;

impl Mode for Playing {
    fn assign(&mut self, agent: &Agent, assignment: &mut Assignment, _: &Roster) -> Result<()> {
        assignment.take_own_policy(agent)
    }
}

impl Default for Box<dyn Mode> {
    fn default() -> Self {
        Box::new(Playing)
    }
}

/// The agents that follow the command are left to a person, or to their game.
pub struct Manual;

impl Mode for Manual {
    fn assign(&mut self, agent: &Agent, assignment: &mut Assignment, _: &Roster) -> Result<()> {
        if assignment.config.follows_command() { Ok(()) } else { assignment.take_own_policy(agent) }
    }
}
