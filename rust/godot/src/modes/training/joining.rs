//! How an agent joins its behaviour's learner, which the first of them starts.

use super::Training;
use anyhow::{Result, bail, ensure};
use knack_data::settings::Settings;
use knack_infer::names;
use knack_infer::policy::Behavior;
use knack_play::agent::{Agent, Assignment, Driver, LearnerId, LearnerInfo, SharedPolicy};
use knack_play::diagnostics;
use knack_play::session::{Roster, Session};
use knack_run::evaluation::AgentLimits;
use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

/// What the first agent of a behaviour showed of it.
pub(super) struct FirstAgent {
    path: String,
    /// What the scene gave it, and the agent that holds that.
    settings: Option<(String, Settings)>,
    pub observed_parts: Vec<(String, Range<usize>)>,
    pub can_succeed: bool,
}

impl Training {
    /// Once there are agents to train, checks the names in use.
    pub(super) fn begin(&mut self, roster: &Roster) -> Result<()> {
        if self.run.has_begun() || !self.is_running() {
            return Ok(());
        }
        let configs = roster.agents().into_iter().map(|agent| agent.config());
        let trained = configs.filter(|config| self.trains(config));
        let behaviors: BTreeSet<_> = trained.map(|config| config.behavior.to_string()).collect();
        let behaviors: Vec<_> = behaviors.iter().map(String::as_str).collect();
        for (index, a) in behaviors.iter().enumerate() {
            for b in behaviors[..index].iter().filter(|b| names::look_alike(a, b)) {
                let text = format!("the behaviors {b:?} and {a:?} will train apart");
                diagnostics::warn(None, format!("{text}; is one of them misspelt?"));
            }
        }
        if behaviors.is_empty() { Ok(()) } else { self.run.begin(&behaviors) }
    }

    pub(super) fn join(
        &mut self,
        agent: &Agent,
        assignment: &mut Assignment,
        roster: &Roster,
    ) -> Result<()> {
        let behavior = agent.behavior()?;
        let index = match self.learner_of(&assignment.config) {
            Some(index) => index,
            // The run is being saved; a newcomer waits for the next mode.
            None if !self.is_running() => return Ok(()),
            None => self.start_learner(agent, behavior.clone(), roster)?,
        };
        self.check_fit(agent, &behavior, assignment.config.read_settings(), index)?;

        let (id, seed) = (LearnerId { run: self.id, index }, self.run.seed());
        let is_learning = !self.is_paused && self.run.last_round().is_none();
        let learner = &mut self.run.learners_mut()[index];
        for (channel, _) in agent.declared_channels()? {
            learner.channels.declare(&channel)?;
        }
        let (episode_limit, can_restart) =
            (assignment.max_episode_steps, agent.can_restart(assignment));
        if agent.seat().is_some_and(|seat| seat.captain != agent.id) {
            self.followers.insert(agent.id);
        } else {
            learner.evaluator.add_agent(agent.id, AgentLimits { episode_limit, can_restart });
        }
        let channels = learner.channels.iter().map(|channel| &channel.name);
        assignment.learner = Some(LearnerInfo::new(id, channels, &learner.settings, seed));
        assignment.layout = learner.status.policy.layout;
        assignment.driver = match is_learning {
            true => Driver::Learner(id, SharedPolicy(learner.status.policy.clone())),
            false => Driver::playing(learner.latest_policy()),
        };
        Ok(())
    }

    /// Whether an agent is like the first of its behaviour.
    fn check_fit(
        &self,
        agent: &Agent,
        behavior: &Behavior,
        own_settings: Result<Option<Settings>>,
        index: usize,
    ) -> Result<()> {
        let (learner, first) = (&self.run.learners()[index], &self.first_agents[index]);
        ensure!(
            !agent.is_adopted() || learner.groups.is_none(),
            "GRPO repeats starts, and this game resets itself; set advantages to gae"
        );
        ensure!(
            agent.seat().is_none() || learner.groups.is_none(),
            "GRPO repeats one agent's starts, and a team's agents start together; set advantages to gae"
        );
        let shared = format!("{}, which shares its behavior {:?}", first.path, behavior.name);
        let trained = &learner.status.policy.behavior;
        behavior.spaces.check_matches(&trained.spaces, &shared)?;
        let (here, there) = (behavior.decision_period, trained.decision_period);
        ensure!(here == there, "decision_period is {here} here but {there} in {shared}");
        ensure!(
            agent.goal_rule()? == learner.goal || self.run.steps() > self.first_step,
            "its HerGoalEnv is set up differently from that of {shared}"
        );
        match (own_settings?, &first.settings) {
            (Some(own), Some((owner, settings))) => check_same(&own, settings, owner),
            _ => Ok(()),
        }
    }

    fn start_learner(
        &mut self,
        agent: &Agent,
        behavior: Behavior,
        roster: &Roster,
    ) -> Result<usize> {
        self.begin(roster)?;
        let has_settings = |other: &Rc<Agent>| {
            let config = other.config();
            config.behavior == behavior.name.as_str() && config.settings.is_some()
        };
        let mut settings = None;
        if let Some(owner) = roster.commanded_agents().into_iter().find(has_settings) {
            settings = owner.config().read_settings()?.map(|it| (owner.path.clone(), it));
        }
        let given = settings.as_ref().map(|(_, settings)| settings.clone()).unwrap_or_default();
        self.run.arrangements.insert(behavior.name.clone(), agent.arrangements()?);
        self.run.on_teams.extend(agent.is_on_team().then(|| behavior.name.clone()));
        let index = self.run.add(behavior, &with_parameters(given), agent.goal_rule()?)?;
        self.first_agents.push(FirstAgent {
            path: agent.path.clone(),
            settings,
            observed_parts: agent.observed_parts()?,
            can_succeed: agent.has_node_for_success() || agent.has_goal() || agent.seat().is_some(),
        });
        Ok(index)
    }
}

/// A game parameter that follows the curriculum turns that on.
pub(super) fn with_parameters(settings: Settings) -> Settings {
    let is_followed = Session::current().is_some_and(|it| it.parameters.follow_curriculum());
    Settings { curriculum: settings.curriculum || is_followed, ..settings }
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
