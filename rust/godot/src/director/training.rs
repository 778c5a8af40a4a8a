//! Seats agents in a training run.

use super::seat::{Driver, LaneId, Seat, SharedPolicy};
use super::standing::Standing;
use crate::agent::{Agent, Wiring};
use crate::coordinator;
use crate::resources::KnackPolicy;
use anyhow::{Context, Result, bail, ensure};
use godot::classes::Os;
use godot::prelude::*;
use knack_data::groups::StartSeeds;
use knack_data::run_folder::RunFolder;
use knack_data::settings::Settings;
use knack_infer::names;
use knack_infer::policy::{Behavior, Policy};
use knack_learn::trainer::Status;
use knack_run::evaluation::AgentLimits;
use knack_run::run::{LearnerHandle, Run, StopReason};
use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

pub struct Training {
    pub(super) id: u64,
    pub run: Run,
    pub is_paused: bool,
    /// If set, the other behaviours play their own policies.
    pub only_behavior: Option<String>,
    /// The run's steps when this process took it up. Later on, a game may change its goals' rule.
    first_step: u64,
    /// See [`Run::last_round`]; as the seats were given out.
    pub(super) last_round: Option<u8>,
    /// For each lane.
    founders: Vec<Founder>,
}

/// What the first agent of a behaviour showed of it.
pub(super) struct Founder {
    path: String,
    /// What the scene gave it, and the agent that holds that.
    settings: Option<(String, Settings)>,
    pub observed_parts: Vec<(String, Range<usize>)>,
    pub can_succeed: bool,
}

#[derive(Clone)]
pub struct Summary {
    pub reason: StopReason,
    pub folder: RunFolder,
    pub statuses: Vec<Status>,
    /// In the same order.
    pub standings: Vec<Standing>,
    pub waiting_time: Duration,
    pub is_off_policy: bool,
}

impl Summary {
    pub fn steps(&self) -> u64 {
        self.statuses.iter().map(|status| status.counters.steps).sum()
    }
}

impl Training {
    pub(super) fn new(id: u64, mut run: Run) -> Self {
        let memory = Os::singleton().get_memory_info().get("physical");
        run.memory_bytes = memory.and_then(|bytes| u64::try_from(bytes.try_to::<i64>().ok()?).ok());
        Self {
            id,
            first_step: run.steps(),
            run,
            is_paused: false,
            only_behavior: None,
            last_round: None,
            founders: Vec::new(),
        }
    }

    pub(super) fn trains(&self, wiring: &Wiring) -> bool {
        wiring.follows_command()
            && self.only_behavior.as_ref().is_none_or(|name| wiring.behavior == name.as_str())
    }

    pub(super) fn difficulty(&self, wiring: &Wiring) -> f64 {
        let name = wiring.behavior.to_string();
        // Reading the resource is slow, and matters only until the behaviour has its lane.
        let is_founded = self.run.learners().iter().any(|lane| lane.name() == name);
        let settings = if is_founded { None } else { settings_of(wiring).ok().flatten() };
        self.run.difficulty(&name, &settings.unwrap_or_default())
    }

    /// Once there are agents to train, checks the names in use.
    pub(super) fn begin(&mut self, agents: &[Rc<Agent>], warnings: &mut Vec<String>) -> Result<()> {
        if self.run.has_begun() || self.run.stop_reason().is_some() {
            return Ok(());
        }
        let wirings =
            agents.iter().map(|agent| agent.wiring()).filter(|wiring| self.trains(wiring));
        let behaviors: BTreeSet<_> = wirings.map(|wiring| wiring.behavior.to_string()).collect();
        let behaviors: Vec<_> = behaviors.iter().map(String::as_str).collect();
        for (index, a) in behaviors.iter().enumerate() {
            for b in behaviors[..index].iter().filter(|b| names::look_alike(a, b)) {
                warnings.push(format!(
                    "the behaviors {b:?} and {a:?} will train apart; is one of them misspelt?"
                ));
            }
        }
        if behaviors.is_empty() { Ok(()) } else { self.run.begin(&behaviors) }
    }

    pub(super) fn seat(
        &mut self,
        agent: &Agent,
        seat: &mut Seat,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        let behavior = agent.behavior()?;
        let index = match self.run.learners().iter().position(|lane| lane.name() == behavior.name) {
            Some(index) => index,
            // The run is being saved; a newcomer waits for the seats to be given out again.
            None if self.run.stop_reason().is_some() => return Ok(()),
            None => self.found(agent, behavior.clone(), warnings)?,
        };
        let policy = self.run.learners()[index].status.policy.clone();
        ensure!(
            !agent.is_adopted() || self.run.learners()[index].groups.is_none(),
            "GRPO repeats starts, and this game resets itself; set advantages to gae"
        );
        let Founder { path: founder, settings: scene_settings, .. } = &self.founders[index];
        let shared = format!("{founder}, which shares its behavior {:?}", behavior.name);
        behavior.spaces.check_matches(&policy.behavior.spaces, &shared)?;
        let (here, there) = (behavior.decision_period, policy.behavior.decision_period);
        ensure!(here == there, "decision_period is {here} here but {there} in {shared}");
        ensure!(
            agent.goal_rule()? == self.run.learners()[index].goal
                || self.run.steps() > self.first_step,
            "its HerGoalEnv is set up differently from that of {shared}"
        );
        if let (Some(own), Some((owner, settings))) = (settings_of(&seat.wiring)?, scene_settings) {
            check_same(&own, settings, owner)?;
        }

        let channels = &mut self.run.learners_mut()[index].channels;
        for (channel, _) in agent.declared_channels()? {
            channels.declare(&channel)?;
        }
        seat.channels = channels.iter().map(|channel| channel.name.as_str().into()).collect();

        seat.layout = policy.layout;
        let (id, is_scoring) = (LaneId { run: self.id, index }, self.run.last_round().is_some());
        let lane = &mut self.run.learners_mut()[index];
        let episode_limit = seat.max_episode_steps;
        lane.evaluator.add_agent(
            agent.id,
            AgentLimits { episode_limit, can_restart: agent.can_restart(seat) },
        );
        seat.lane = Some(id);
        seat.driver = match self.is_paused || is_scoring {
            true => Driver::playing(lane.latest_policy()),
            false => Driver::Learner(id, SharedPolicy(policy)),
        };
        Ok(())
    }

    /// The lane and the policy, if the episode that `agent` is about to start is an evaluator's.
    pub fn claim_episode(&mut self, agent: &Agent) -> Option<(LaneId, Arc<Policy>)> {
        let has_round = self.run.learners().iter().any(|lane| lane.evaluator.has_round());
        let is_playing = !self.is_paused || self.run.last_round().is_some();
        let wiring = (has_round && is_playing).then(|| agent.wiring())?;
        let index = self.run.learners().iter().position(|lane| wiring.behavior == lane.name())?;
        let trains = self.trains(&wiring);
        let evaluator = &mut self.run.learners_mut()[index].evaluator;
        // A game may keep control of an agent until its episode has begun.
        let policy =
            (trains || evaluator.has_agent(agent.id)).then(|| evaluator.claim(agent.id))??;
        Some((LaneId { run: self.id, index }, policy))
    }

    pub fn withdraw(&mut self, lane: LaneId, agent: u64) {
        if lane.run == self.id {
            self.run.learners_mut()[lane.index].evaluator.withdraw(agent);
        }
    }

    /// For a round after training.
    pub(super) fn agents_to_restart(&self) -> Vec<Rc<Agent>> {
        let restarts = |agent: &Rc<Agent>| {
            self.run.learners().iter().any(|lane| lane.evaluator.restarts(agent.id, &lane.status))
        };
        coordinator::agents().into_iter().filter(restarts).collect()
    }

    /// For each lane.
    pub fn standings(&self) -> Vec<Standing> {
        let is_over = self.run.stop_reason().is_some();
        let lanes = self.run.learners().iter().zip(&self.founders);
        lanes.map(|(lane, founder)| Standing::of(lane, founder, is_over)).collect()
    }

    /// Under GRPO, how an agent's next episode is to start.
    pub(super) fn deal_start(&mut self, agent: &Agent) -> Option<StartSeeds> {
        let has_groups = self.run.learners().iter().any(|lane| lane.groups.is_some());
        let wiring =
            (has_groups && !self.is_paused && self.last_round.is_none()).then(|| agent.wiring())?;
        let trains = self.trains(&wiring);
        let mut lanes = self.run.learners_mut().iter_mut();
        lanes.find(|lane| trains && wiring.behavior == lane.name())?.next_start(agent.id)
    }

    fn found(
        &mut self,
        agent: &Agent,
        behavior: Behavior,
        warnings: &mut Vec<String>,
    ) -> Result<usize> {
        let agents = coordinator::agents();
        self.begin(&agents, warnings)?;
        let has_settings = |other: &&Rc<Agent>| {
            let wiring = other.wiring();
            wiring.follows_command()
                && wiring.behavior == behavior.name.as_str()
                && wiring.settings.is_some()
        };
        let mut scene_settings = None;
        if let Some(owner) = agents.iter().find(has_settings) {
            scene_settings =
                settings_of(&owner.wiring())?.map(|settings| (owner.path.clone(), settings));
        }
        let settings = scene_settings
            .as_ref()
            .map_or_else(Settings::default, |(_, settings)| settings.clone());
        let index = self.run.add_with_goal(behavior, &settings, agent.goal_rule()?)?;
        self.founders.push(Founder {
            path: agent.path.clone(),
            settings: scene_settings,
            observed_parts: agent.observed_parts()?,
            can_succeed: agent.has_node_for_success() || agent.has_goal(),
        });
        Ok(index)
    }

    /// Waits until the run is saved, and leaves its agents playing what they have learned.
    pub(super) fn finish(mut self, agents: &[Rc<Agent>]) -> (Summary, Result<()>) {
        let result = self.run.finish();
        let as_shipped =
            |lane: &LearnerHandle| Status { policy: lane.latest_policy(), ..lane.status.clone() };
        let statuses: Vec<_> = self.run.learners().iter().map(as_shipped).collect();
        for status in statuses.iter().filter(|status| status.counters.updates > 0) {
            let resource = KnackPolicy::from_bytes(status.policy.to_bytes());
            for agent in agents {
                let wiring = agent.wiring();
                if wiring.follows_command()
                    && wiring.behavior == status.policy.behavior.name.as_str()
                {
                    agent.node.clone().bind_mut().set_trained_policy(Some(resource.clone()));
                }
            }
        }
        let reason =
            self.run.stop_reason().filter(|_| result.is_ok()).unwrap_or(StopReason::Failed);
        let summary = Summary {
            reason,
            folder: self.run.folder().clone(),
            statuses,
            standings: self.standings(),
            waiting_time: self.run.waiting_time(),
            is_off_policy: self.run.learners().iter().any(|lane| lane.settings.is_off_policy()),
        };
        (summary, result)
    }
}

pub(super) fn settings_of(wiring: &Wiring) -> Result<Option<Settings>> {
    wiring
        .settings
        .as_ref()
        .map(|resource| resource.bind().to_settings())
        .transpose()
        .context("settings")
}

fn check_same(own: &Settings, shared: &Settings, owner: &str) -> Result<()> {
    for ((name, here), there) in own.to_table().iter().zip(shared.to_table().values()) {
        if here != there {
            bail!(
                "setting {name} is {here} here but {there} in {owner}, which shares its behavior"
            );
        }
    }
    Ok(())
}
