//! Seats agents in an evaluation.

use super::Rehearsal;
use super::seat::{Driver, Seat};
use crate::agent::{Agent, RLAgent, Wiring};
use anyhow::{Result, bail, ensure};
use knack_data::evaluation::Evaluation;
use knack_infer::names;
use knack_infer::policy::Policy;
use knack_infer::random::Rng;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

#[derive(Clone)]
pub struct GivenPolicy {
    pub policy: Arc<Policy>,
    /// The file's name, for messages.
    pub source: String,
    pub behavior: String,
    /// Whether the user named the behaviour, rather than the file.
    pub is_named: bool,
    /// A run may hold behaviours whose agents are not in the scene yet.
    pub is_from_run: bool,
}

pub struct Evaluating {
    pub tally: Evaluation,
    /// Of counted episodes.
    pub decisions: u64,
    /// For agents with no `max_episode_steps`, whose episodes might never end.
    pub episode_limit: u64,
    /// Noise for the policies' inputs.
    pub blur: Option<(f32, Rng)>,
    /// In place of each policy's own.
    pub action_noise: Option<f32>,
    /// In place of each `HerGoalEnv`'s own.
    pub goal_tolerance: Option<f32>,
    /// Present in an audit.
    pub rehearsal: Option<Rehearsal>,
    /// If empty, the scene's own policies are evaluated.
    given: Vec<GivenPolicy>,
    has_begun: bool,
}

impl Evaluating {
    pub fn new(episodes: usize, episode_limit: u64, given: Vec<GivenPolicy>) -> Self {
        Self {
            tally: Evaluation::new(episodes),
            decisions: 0,
            episode_limit,
            blur: None,
            action_noise: None,
            goal_tolerance: None,
            rehearsal: None,
            given,
            has_begun: false,
        }
    }

    /// Only plays the policies.
    pub fn uncounted(given: Vec<GivenPolicy>) -> Self {
        Self::new(0, 0, given)
    }

    /// Once there are agents, matches the policies to them and shares out the episodes.
    pub(super) fn begin(&mut self, agents: &[Rc<Agent>]) -> Result<()> {
        if self.has_begun {
            return Ok(());
        }
        let wirings =
            agents.iter().map(|agent| agent.wiring()).filter(|wiring| self.may_evaluate(wiring));
        let behaviors: BTreeSet<_> = wirings.map(|wiring| wiring.behavior.to_string()).collect();
        let Some(first) = behaviors.first() else { return Ok(()) };
        self.has_begun = true;

        // One file for one behaviour needs no name.
        if let [only] = &mut self.given[..]
            && !only.is_named
            && !only.is_from_run
            && behaviors.len() == 1
        {
            only.behavior.clone_from(first);
        }
        let mut seen = BTreeSet::new();
        for GivenPolicy { behavior, source, is_from_run, .. } in &self.given {
            ensure!(seen.insert(behavior), "two policies are given for the behavior {behavior:?}");
            let may_come_later =
                *is_from_run && self.given.iter().any(|other| behaviors.contains(&other.behavior));
            if !behaviors.contains(behavior) && !may_come_later {
                let unknown =
                    names::unknown("behavior", behavior, behaviors.iter().map(String::as_str));
                return Err(unknown.context(source.clone()));
            }
        }
        let evaluated = agents.iter().filter(|agent| self.evaluates(&agent.wiring()));
        let evaluated = evaluated.filter(|agent| agent.is_switched_on());
        self.tally.shares.share_out(&evaluated.map(|agent| agent.id).collect::<Vec<_>>());
        Ok(())
    }

    pub fn may_evaluate(&self, wiring: &Wiring) -> bool {
        wiring.follows_command()
            || (self.given.is_empty()
                && self.rehearsal.is_none()
                && wiring.control_mode == RLAgent::CONTROL_INFER)
    }

    fn evaluates(&self, wiring: &Wiring) -> bool {
        self.may_evaluate(wiring) && (self.given.is_empty() || self.given_for(wiring).is_some())
    }

    fn given_for(&self, wiring: &Wiring) -> Option<&GivenPolicy> {
        self.given
            .iter()
            .find(|given| wiring.follows_command() && wiring.behavior == given.behavior.as_str())
    }

    pub(super) fn seat(
        &self,
        agent: &Agent,
        seat: &mut Seat,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        let is_scripted = self.rehearsal.as_ref().is_some_and(Rehearsal::is_scripted);
        match self.given_for(&seat.wiring) {
            None if is_scripted && seat.wiring.follows_command() => seat.driver = Driver::Scripted,
            Some(given) => {
                seat.take_policy(agent, given.policy.clone(), &given.source, warnings)?
            }
            None if seat.wiring.follows_command() && seat.wiring.policy.is_none() => {
                bail!(
                    "there is no policy for its behavior \"{}\"; pass --run or --policy, or set trained_policy",
                    seat.wiring.behavior
                )
            }
            None => seat.take_own_policy(agent, warnings)?,
        }
        seat.is_evaluated = self.evaluates(&seat.wiring);
        let is_too_long = self.rehearsal.is_some() && seat.max_episode_steps > self.episode_limit;
        if seat.is_evaluated && (seat.max_episode_steps == 0 || is_too_long) {
            seat.max_episode_steps = self.episode_limit;
        }
        Ok(())
    }
}
