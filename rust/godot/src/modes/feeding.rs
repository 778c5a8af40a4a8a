//! The agents of a worker play for a run in another process.

use super::lineups;
use anyhow::{Context, Result};
use knack_data::rollout::Rollout;
use knack_data::settings::Settings;
use knack_infer::policy::{Batch, Policy};
use knack_infer::random::{Rng, generator};
use knack_learn::algorithms::explore;
use knack_play::agent::{
    Agent, AgentConfig, Assignment, Driver, Event, LearnerId, LearnerInfo, SharedPolicy,
};
use knack_play::pace;
use knack_play::session::{Intervention, Mode, Roster, Side, Verdict};
use knack_run::league::matchmaking::{MatchResult, Matchmaker};
use knack_run::workers::connection::RunConnection;
use knack_run::workers::messages::{LearnerOrders, MatchOrders, Need, Report};
use std::sync::Arc;

struct RemoteLearner {
    policy: Arc<Policy>,
    settings: Settings,
    orders: LearnerOrders,
    rollout: Rollout,
}

pub struct Feeding {
    seed: u64,
    learners: Vec<RemoteLearner>,
    rng: Rng,
    connection: RunConnection,
    revision: u64,
    matchmaker: Matchmaker,
    /// Since the last report.
    results: Vec<MatchResult>,
}

impl Feeding {
    pub fn new(seed: u64, connection: RunConnection) -> Self {
        let rng = generator(seed, "actions of a worker");
        let matchmaker = Matchmaker::new(generator(seed, "matches of a worker"));
        Self {
            seed,
            learners: Vec::new(),
            rng,
            connection,
            revision: 0,
            matchmaker,
            results: Vec::new(),
        }
    }

    /// Call before each tick.
    pub fn tick(&mut self) -> Result<()> {
        let rollouts = self.learners.iter_mut().map(|learner| std::mem::take(&mut learner.rollout));
        let played = || Report::Played(rollouts.collect(), std::mem::take(&mut self.results));
        let speed_up = self.connection.tick(played)?;
        if let Some(speed_up) = speed_up.filter(|&it| it != pace::speed_up()) {
            pace::set_speed_up(speed_up);
        }
        self.read_orders()
    }

    fn read_orders(&mut self) -> Result<()> {
        for (learners, matches) in std::mem::take(&mut self.connection.unread) {
            self.follow(learners)?;
            matches.map(|orders| self.take_schedule(orders)).transpose()?;
        }
        Ok(())
    }

    fn take_schedule(&mut self, MatchOrders { schedule, players }: MatchOrders) -> Result<()> {
        let mut known = std::mem::take(&mut self.matchmaker.policies);
        for (player, files) in players {
            let read = |bytes: Vec<u8>| Policy::from_bytes(&bytes).map(Arc::new);
            let policies = match files {
                Some(files) => files.into_iter().map(read).collect::<Result<_>>()?,
                None => known.remove(&player).context("a new opponent came with no policy")?,
            };
            self.matchmaker.policies.insert(player, policies);
        }
        self.matchmaker.schedule = schedule;
        Ok(())
    }

    fn follow(&mut self, all: Vec<LearnerOrders>) -> Result<()> {
        for (index, mut orders) in all.into_iter().enumerate() {
            let read = |(bytes, settings): (Vec<u8>, _)| {
                anyhow::Ok((Arc::new(Policy::from_bytes(&bytes)?), settings))
            };
            let given = orders.policy.take().map(read).transpose()?;
            let Some(learner) = self.learners.get_mut(index) else {
                let (policy, settings) = given.context("a new behavior came with no policy")?;
                self.learners.push(RemoteLearner {
                    policy,
                    settings,
                    orders,
                    rollout: Rollout::default(),
                });
                continue;
            };
            self.revision += u64::from(learner.orders.channels != orders.channels);
            learner.orders = orders;
            given.into_iter().for_each(|given| (learner.policy, learner.settings) = given);
        }
        Ok(())
    }

    fn learner_of(&self, config: &AgentConfig) -> Option<usize> {
        self.learners
            .iter()
            .position(|learner| config.behavior == learner.policy.behavior.name.as_str())
    }

    /// The whole game waits: one that asks for a decision and gets no action never asks again.
    fn await_learner(&mut self, config: &AgentConfig) -> Result<usize> {
        loop {
            self.read_orders()?;
            match self.learner_of(config) {
                Some(index) => return Ok(index),
                None => self.connection.wait(Need::Policy(config.behavior.to_string()))?,
            }
        }
    }
}

impl Mode for Feeding {
    fn difficulty(&mut self, _agent: Option<u64>, config: &AgentConfig) -> Option<f64> {
        let settings = || config.read_settings().ok().flatten().unwrap_or_default();
        match self.learner_of(config) {
            _ if !config.follows_command() => None,
            Some(index) => Some(self.learners[index].orders.difficulty),
            None => self.connection.difficulty(&config.behavior.to_string(), settings).ok(),
        }
    }

    fn begin_match(&mut self, id: u64, sides: &[Side]) -> Result<()> {
        self.matchmaker.begin(id, &lineups::entries(sides, AgentConfig::follows_command));
        Ok(())
    }

    fn assign(&mut self, agent: &Agent, assignment: &mut Assignment, _: &Roster) -> Result<()> {
        if !assignment.config.follows_command() {
            return assignment.take_own_policy(agent);
        }
        let id = LearnerId { run: 0, index: self.await_learner(&assignment.config)? };
        let RemoteLearner { policy, settings, orders, .. } = &self.learners[id.index];
        let spaces = &policy.behavior.spaces;
        agent.spaces()?.check_matches(spaces, "the run's own copy of the scene")?;
        assignment.learner =
            Some(LearnerInfo::new(id, orders.channels.iter(), settings, self.seed));
        assignment.layout = policy.layout;
        assignment.driver = Driver::Learner(id, SharedPolicy(policy.clone()));
        Ok(())
    }

    fn revision(&self) -> u64 {
        self.revision
    }

    fn intervene(&mut self, agent: &Agent, assignment: &Assignment) -> Option<Intervention> {
        lineups::stand_in(&self.matchmaker, agent, assignment)
    }

    fn decide(&mut self, driver: &Driver, batch: &mut Batch) -> Option<Result<()>> {
        let Driver::Learner(learner, _) = driver else { return None };
        let RemoteLearner { policy, settings, orders, .. } = &self.learners[learner.index];
        Some(explore((policy, orders.random_action_rate), settings.algorithm, &mut self.rng, batch))
    }

    fn handle(&mut self, _agent: &Agent, event: &Event) {
        if let Some((learner, transition, episode)) = event.transition() {
            let rollout = &mut self.learners[learner.index].rollout;
            rollout.push(transition);
            rollout.episodes.extend(episode);
        }
    }

    fn end_match(&mut self, id: u64, verdict: Verdict) {
        self.results.extend(lineups::end(&mut self.matchmaker, id, verdict));
    }
}
