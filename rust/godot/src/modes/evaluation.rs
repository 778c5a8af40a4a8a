//! Agents play given policies, or their own, and their episodes are counted.

use super::AuditPlayer;
use anyhow::{Result, bail, ensure};
use knack_data::evaluation::{EpisodeRow, Tally};
use knack_data::groups::StartSeeds;
use knack_infer::episode::Episode;
use knack_infer::names;
use knack_infer::policy::{Batch, Policy};
use knack_infer::random::{Rng, generator};
use knack_play::agent::{Agent, AgentConfig, Assignment, Driver, EpisodeEnd, Event, control_mode};
use knack_play::diagnostics;
use knack_play::session::{Mode, Roster, Session};
use rand::RngExt;
use std::collections::{BTreeMap, BTreeSet};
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

pub struct Evaluation {
    pub tally: Tally,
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
    /// See [`Assignment::variety`].
    pub variety: Option<u64>,
    /// In place of each `KnackGameplay`'s own, as is `style`.
    pub skill: Option<f32>,
    pub style: Option<f32>,
    pub audit: Option<AuditPlayer>,
    /// Whether each agent's `_manual_action` plays, in place of a policy.
    pub is_manual: bool,
    /// If set, this seeds the next episode, and each further one gets the next number.
    pub next_seed: Option<u64>,
    /// Of the counted episodes that had a seed, for its owner to take.
    pub rows: Vec<EpisodeRow>,
    /// If empty, the scene's own policies are evaluated.
    given: Vec<GivenPolicy>,
    has_begun: bool,
    /// The agents that are evaluated.
    evaluated: BTreeSet<u64>,
    /// By agent, from its first decision: whether its episode counts.
    is_counted: BTreeMap<u64, bool>,
}

impl Evaluation {
    pub fn new(episodes: usize, episode_limit: u64, given: Vec<GivenPolicy>) -> Self {
        Self {
            tally: Tally::new(episodes),
            decisions: 0,
            episode_limit,
            blur: None,
            action_noise: None,
            goal_tolerance: None,
            variety: None,
            skill: None,
            style: None,
            audit: None,
            is_manual: false,
            next_seed: None,
            rows: Vec::new(),
            given,
            has_begun: false,
            evaluated: BTreeSet::new(),
            is_counted: BTreeMap::new(),
        }
    }

    /// Only plays the policies.
    pub fn uncounted(given: Vec<GivenPolicy>) -> Self {
        Self::new(0, 0, given)
    }

    pub fn may_evaluate(&self, config: &AgentConfig) -> bool {
        config.follows_command()
            || (self.given.is_empty()
                && self.audit.is_none()
                && !self.is_manual
                && config.control_mode == control_mode::INFER)
    }

    fn evaluates(&self, config: &AgentConfig) -> bool {
        self.may_evaluate(config) && (self.given.is_empty() || self.given_for(config).is_some())
    }

    fn given_for(&self, config: &AgentConfig) -> Option<&GivenPolicy> {
        self.given
            .iter()
            .find(|given| config.follows_command() && config.behavior == given.behavior.as_str())
    }

    pub fn counts_episode_of(&self, agent: u64) -> bool {
        self.is_counted.get(&agent) == Some(&true)
    }

    /// Of an agent's present episode, if that has a seed.
    pub fn row(agent: &Agent, config: &AgentConfig, episode: Episode) -> Option<EpisodeRow> {
        Some(EpisodeRow {
            behavior: config.behavior.to_string(),
            seed: agent.view(|view| view.start)?,
            episode,
            parameters: Session::current()?.parameters.values(&agent.node),
            ..EpisodeRow::default()
        })
    }

    fn count(
        &mut self,
        agent: &Agent,
        EpisodeEnd { episode, .. }: &EpisodeEnd,
        config: &AgentConfig,
    ) {
        self.rows.extend(self.next_seed.and_then(|_| Self::row(agent, config, episode.clone())));
        let length = episode.length;
        self.tally.finish(&config.behavior.to_string(), episode.clone());
        let was_cut = episode.truncated && length == self.episode_limit;
        if was_cut && self.audit.is_none() && config.max_episode_steps == 0 {
            let advice = "set max_episode_steps, or pass --episode-limit";
            diagnostics::warn(None, format!("an episode was cut at {length} decisions; {advice}"));
        }
    }
}

impl Mode for Evaluation {
    /// Once there are agents, matches the policies to them and shares out the episodes.
    fn begin_tick(&mut self, roster: &Roster) -> Result<()> {
        if self.has_begun {
            return Ok(());
        }
        let agents = roster.agents();
        let configs =
            agents.iter().map(|agent| agent.config()).filter(|config| self.may_evaluate(config));
        let behaviors: BTreeSet<_> = configs.map(|config| config.behavior.to_string()).collect();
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
        let evaluated = agents.iter().filter(|agent| self.evaluates(&agent.config()));
        let evaluated = evaluated.filter(|agent| agent.is_switched_on());
        self.tally.shares.share_out(&evaluated.map(|agent| agent.id).collect::<Vec<_>>());
        Ok(())
    }

    fn plan_episode(&mut self, agent: &Agent) -> Option<StartSeeds> {
        if let Some(seed) = self.next_seed.filter(|_| self.evaluates(&agent.config())) {
            self.next_seed = Some(seed + 1);
            return Some(StartSeeds { seed, reseed: generator(seed, "episode").random() });
        }
        Some(self.audit.as_mut().filter(|_| !agent.is_adopted())?.next_start(agent.id))
    }

    fn assign(&mut self, agent: &Agent, assignment: &mut Assignment, _: &Roster) -> Result<()> {
        let is_scripted = self.audit.as_ref().is_some_and(AuditPlayer::is_scripted);
        match self.given_for(&assignment.config) {
            None if is_scripted && assignment.config.follows_command() => {
                assignment.driver = Driver::Scripted
            }
            None if self.is_manual && assignment.config.follows_command() => {}
            Some(given) => assignment.take_policy(agent, given.policy.clone(), &given.source)?,
            None if assignment.config.follows_command() && assignment.config.policy.is_none() => {
                bail!(
                    "there is no policy for its behavior \"{}\"; pass --run or --policy, or set trained_policy",
                    assignment.config.behavior
                )
            }
            None => assignment.take_own_policy(agent)?,
        }
        assignment.variety = self.variety;
        assignment.action_noise = self.action_noise;
        assignment.goal_tolerance = self.goal_tolerance;
        if !self.evaluates(&assignment.config) {
            self.evaluated.remove(&agent.id);
            return Ok(());
        }
        self.evaluated.insert(agent.id);
        (assignment.skill, assignment.style) = (self.skill, self.style);
        let is_too_long = self.audit.is_some() && assignment.max_episode_steps > self.episode_limit;
        if assignment.max_episode_steps == 0 || is_too_long {
            assignment.max_episode_steps = self.episode_limit;
        }
        Ok(())
    }

    fn decide_by_script(&mut self, agent: &Agent, assignment: &Assignment) {
        let behavior = assignment.config.behavior.to_string();
        if let Some((script, rng)) = self.audit.as_mut().and_then(|it| it.script(&behavior)) {
            agent.follow_script(script, rng);
        }
    }

    fn decide(&mut self, driver: &Driver, batch: &mut Batch) -> Option<Result<()>> {
        let (spread, rng) = self.blur.as_mut()?;
        driver.policy()?.blur(batch, *spread, rng);
        None
    }

    fn handle(&mut self, agent: &Agent, event: &Event) {
        match event {
            Event::Decided(_) => {
                if self.evaluated.contains(&agent.id) {
                    self.is_counted
                        .entry(agent.id)
                        .or_insert_with(|| self.tally.shares.claim(agent.id));
                }
                self.decisions += u64::from(self.counts_episode_of(agent.id));
            }
            Event::EpisodeEnded(end) => {
                if let (Some(true), Some(last)) =
                    (self.is_counted.remove(&agent.id), &end.assignment)
                {
                    self.count(agent, end, &last.config);
                }
            }
            Event::Left => {
                self.evaluated.remove(&agent.id);
                self.tally.shares.remove_agent(agent.id);
            }
            Event::GoalJudged(..) => {}
        }
    }
}
