//! Agents play for the learners of a run.

mod joining;
mod matches;
mod poses;
mod report;
mod scoring;

pub use report::{BehaviorReport, Summary};

use super::lineups;
use anyhow::Result;
use godot::classes::Os;
use godot::prelude::*;
use joining::FirstAgent;
use knack_data::groups::StartSeeds;
use knack_data::rollout::Transition;
use knack_infer::policy::{Batch, Policy};
use knack_learn::trainer::Status;
use knack_play::agent::{Agent, AgentConfig, Assignment, Driver, Event};
use knack_play::diagnostics;
use knack_play::resources::KnackPolicy;
use knack_play::rl_agent::RLAgent;
use knack_play::session::{Intervention, Mode, Roster, Session, Side, Verdict};
use knack_run::league::zero_sum::{self, ZeroSumHint};
use knack_run::run::{LearnerHandle, Run, StopReason};
use poses::Poses;
use scoring::ScoredEpisode;
use std::cell::RefMut;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

pub struct Training {
    /// Counts the runs of this process.
    pub id: u64,
    pub run: Run,
    /// If set, the other behaviours play their own policies.
    pub only_behavior: Option<String>,
    is_paused: bool,
    /// While there is one, it drives the agents, and nothing is learned.
    interlude: Option<Box<dyn Mode>>,
    pub poses: Poses,
    revision: u64,
    /// The run's steps when this process took it up. Later on, a game may change its goals' rule.
    first_step: u64,
    /// See [`Run::last_round`]; as the assignments were made.
    last_round: Option<u8>,
    /// For each learner.
    first_agents: Vec<FirstAgent>,
    /// By agent.
    scored: BTreeMap<u64, ScoredEpisode>,
    /// The agents that play a scored episode only with their team's captain.
    followers: BTreeSet<u64>,
    zero_sum: ZeroSumHint,
    /// The agents that were told to start afresh, until their next step.
    pub(super) cut_short: BTreeSet<u64>,
}

impl Training {
    pub fn new(id: u64, mut run: Run) -> Self {
        let memory = Os::singleton().get_memory_info().get("physical");
        run.memory_bytes = memory.and_then(|bytes| u64::try_from(bytes.try_to::<i64>().ok()?).ok());
        Self {
            id,
            first_step: run.steps(),
            run,
            only_behavior: None,
            is_paused: false,
            interlude: None,
            poses: Poses::default(),
            revision: 0,
            last_round: None,
            first_agents: Vec::new(),
            scored: BTreeMap::new(),
            followers: BTreeSet::new(),
            zero_sum: ZeroSumHint::default(),
            cut_short: BTreeSet::new(),
        }
    }

    /// The session's run, unless that has been told to stop.
    pub fn running(session: &Session) -> Option<RefMut<'_, Self>> {
        session.mode_as::<Self>().filter(|training| training.is_running())
    }

    /// Changes the session's run, if it has one.
    pub fn change(session: &Session, change: impl FnOnce(&mut Self)) {
        if let Some(mut training) = session.mode_as::<Self>() {
            change(&mut training);
        }
    }

    pub fn is_running(&self) -> bool {
        self.run.stop_reason().is_none()
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    pub fn set_paused(&mut self, is_paused: bool) {
        self.revision += u64::from(std::mem::replace(&mut self.is_paused, is_paused) != is_paused);
        if is_paused {
            self.run.self_play.matchmaker.forget_matches();
        }
    }

    /// The run stays paused after an interlude.
    pub fn set_interlude(&mut self, interlude: Option<Box<dyn Mode>>) {
        (self.interlude, self.is_paused) = (interlude, true);
        self.revision += 1;
        for (agent, scored) in std::mem::take(&mut self.scored) {
            self.run.learners_mut()[scored.learner].evaluator.withdraw(agent);
        }
    }

    pub(super) fn interlude(&mut self) -> Option<&mut dyn Mode> {
        self.interlude.as_deref_mut()
    }

    /// Empty unless a taste needs them.
    fn poses_for(&mut self, agent: &Agent, event: &Event) -> Vec<f32> {
        let mut tastes = self.run.learners().iter().filter_map(|it| it.reward_model.as_ref());
        let is_step = matches!(event, Event::Decided(_) | Event::EpisodeEnded(_));
        let is_wanted = is_step && (!self.is_paused || event.transition().is_some());
        let taste = tastes.find(|taste| is_wanted && !taste.parts.is_empty());
        taste.map(|taste| self.poses.advance(agent, &taste.parts)).unwrap_or_default()
    }

    fn trains(&self, config: &AgentConfig) -> bool {
        config.follows_command()
            && self.only_behavior.as_ref().is_none_or(|name| config.behavior == name.as_str())
    }

    fn learner_of(&self, config: &AgentConfig) -> Option<usize> {
        self.run.learners().iter().position(|learner| config.behavior == learner.name())
    }

    /// Under GRPO, how an agent's next episode is to start.
    fn next_start(&mut self, agent: &Agent) -> Option<StartSeeds> {
        let has_groups = self.run.learners().iter().any(|learner| learner.groups.is_some());
        let config =
            (has_groups && !self.is_paused && self.last_round.is_none()).then(|| agent.config())?;
        let index = self.learner_of(&config).filter(|_| self.trains(&config))?;
        self.run.learners_mut()[index].next_start(agent.id)
    }

    /// Call after each poll of the run. Gives the agents that are to start afresh, for a round of
    /// scoring after training.
    pub fn follow_run(&mut self, roster: &Roster) -> Vec<Rc<Agent>> {
        let learners = self.run.learners();
        if let Some(problem) = learners.iter().find_map(|it| it.groups.as_ref()?.problem()) {
            diagnostics::warn(None, problem.into());
        }
        if std::mem::replace(&mut self.last_round, self.run.last_round()) == self.last_round {
            return Vec::new();
        }
        (self.revision, self.interlude) = (self.revision + 1, None);
        let restarts = |agent: &Rc<Agent>| {
            learners.iter().any(|learner| learner.evaluator.restarts(agent.id, &learner.status))
        };
        roster.agents().into_iter().filter(restarts).collect()
    }

    /// For each learner.
    pub fn reports(&self, session: &Session) -> Vec<BehaviorReport> {
        let learners = self.run.learners().iter().zip(&self.first_agents);
        let report = |(learner, first)| {
            BehaviorReport::of(learner, first, &session.scripts, !self.is_running())
        };
        let mut reports: Vec<_> = learners.map(report).collect();
        if let Some(first) = reports.first_mut() {
            first.notes.extend_from_slice(&self.run.self_play.notes);
            first.notes.extend(self.zero_sum.applies().then(|| zero_sum::HINT.into()));
        }
        reports
    }

    /// Waits until the run is saved, and leaves its agents playing what they have learned.
    pub fn finish(mut self, session: &Session) -> Summary {
        let result = self.run.finish().inspect_err(|error| diagnostics::report_fault(None, error));
        let as_shipped =
            |it: &LearnerHandle| Status { policy: it.latest_policy(), ..it.status.clone() };
        let statuses: Vec<_> = self.run.learners().iter().map(as_shipped).collect();
        for Status { policy, .. } in statuses.iter().filter(|status| status.counters.updates > 0) {
            let resource = KnackPolicy::from_bytes(policy.to_bytes());
            let mut agents = session.roster.commanded_agents();
            agents.retain(|agent| agent.config().behavior == policy.behavior.name.as_str());
            for mut node in agents.iter().map(|agent| agent.node.clone().cast::<RLAgent>()) {
                node.bind_mut().set_trained_policy(Some(resource.clone()));
            }
        }
        Summary {
            reason: self.run.stop_reason().filter(|_| result.is_ok()).unwrap_or(StopReason::Failed),
            folder: self.run.folder().clone(),
            statuses,
            reports: self.reports(session),
            waiting_time: self.run.waiting_time(),
            is_off_policy: self.run.learners().iter().any(|it| it.settings.is_off_policy()),
        }
    }
}

impl Mode for Training {
    fn begin_tick(&mut self, roster: &Roster) -> Result<()> {
        self.zero_sum.close_tick();
        self.begin(roster)
    }

    fn is_training(&self) -> bool {
        true
    }

    fn plan_episode(&mut self, agent: &Agent) -> Option<StartSeeds> {
        if let Some(interlude) = &mut self.interlude {
            return interlude.plan_episode(agent);
        }
        self.scored.remove(&agent.id);
        let Some(scored) = self.claim_episode(agent) else { return self.next_start(agent) };
        self.scored.insert(agent.id, scored);
        None
    }

    /// A scored episode has the whole task.
    fn difficulty(&mut self, agent: Option<u64>, config: &AgentConfig) -> Option<f64> {
        let is_scored = agent.is_some_and(|agent| self.scored.contains_key(&agent));
        if is_scored || self.interlude.is_some() || !self.is_running() || !self.trains(config) {
            return None;
        }
        // Reading the resource is slow, and matters only until the behaviour has its learner.
        let settings = self.learner_of(config).is_none().then(|| config.read_settings().ok()?);
        let settings = joining::with_parameters(settings.flatten().unwrap_or_default());
        Some(self.run.difficulty(&config.behavior.to_string(), &settings))
    }

    fn begin_match(&mut self, id: u64, sides: &[Side]) -> Result<()> {
        match &mut self.interlude {
            Some(interlude) => interlude.begin_match(id, sides),
            None => self.draw_lineup(id, sides),
        }
    }

    fn assign(
        &mut self,
        agent: &Agent,
        assignment: &mut Assignment,
        roster: &Roster,
    ) -> Result<()> {
        if let Some(interlude) = &mut self.interlude {
            return interlude.assign(agent, assignment, roster);
        }
        match self.trains(&assignment.config) {
            true => self.join(agent, assignment, roster),
            false => assignment.take_own_policy(agent),
        }
    }

    fn revision(&self) -> u64 {
        self.revision
    }

    fn intervene(&mut self, agent: &Agent, assignment: &Assignment) -> Option<Intervention> {
        match &mut self.interlude {
            Some(interlude) => interlude.intervene(agent, assignment),
            None => self
                .stand_in(agent, assignment)
                .or_else(|| self.follow_scored_episode(agent, assignment)),
        }
    }

    fn decide_by_script(&mut self, agent: &Agent, assignment: &Assignment) {
        self.interlude.iter_mut().for_each(|it| it.decide_by_script(agent, assignment));
    }

    fn vary(&mut self, agent: &Agent, policy: &Policy, batch: &mut Batch, row: usize) {
        self.interlude.iter_mut().for_each(|it| it.vary(agent, policy, batch, row));
    }

    fn decide(&mut self, driver: &Driver, batch: &mut Batch) -> Option<Result<()>> {
        let Driver::Learner(learner, _) = driver else { return None };
        (learner.run == self.id).then(|| self.run.explore(learner.index, batch))
    }

    fn handle(&mut self, agent: &Agent, event: &Event) {
        self.interlude.iter_mut().for_each(|it| it.handle(agent, event));
        let poses = self.poses_for(agent, event);
        let is_cut_short =
            !matches!(event, Event::GoalJudged(..)) && self.cut_short.remove(&agent.id);
        if let Some((learner, transition, episode)) = event.transition()
            && learner.run == self.id
        {
            // An episode that a pause has cut short says nothing of the policy.
            let episode = episode.filter(|_| !self.is_paused && !is_cut_short);
            self.run.record(learner.index, Transition { poses: &poses, ..transition }, episode);
        }
        match event {
            Event::GoalJudged(learner, rule) if learner.run == self.id => {
                self.run.learners_mut()[learner.index].goal = Some(rule.clone())
            }
            Event::EpisodeEnded(end) => {
                self.finish_scored_episode(agent.id, &end.episode);
                if !agent.is_on_team()
                    && end.assignment.as_ref().is_some_and(|it| it.learner.is_some())
                {
                    self.zero_sum.note_end(&end.episode, end.reward);
                }
            }
            Event::Left => {
                self.followers.remove(&agent.id);
                self.poses.remove(agent.id);
                self.run
                    .learners_mut()
                    .iter_mut()
                    .for_each(|it| it.evaluator.remove_agent(agent.id));
            }
            Event::Decided(_) | Event::GoalJudged(..) => {}
        }
    }

    fn end_match(&mut self, id: u64, verdict: Verdict) {
        let self_play = &mut self.run.self_play;
        lineups::end(&mut self_play.matchmaker, id, verdict)
            .into_iter()
            .for_each(|it| self_play.record(it));
    }

    fn stop_after_fault(&mut self) {
        self.run.stop(StopReason::Failed);
    }
}
