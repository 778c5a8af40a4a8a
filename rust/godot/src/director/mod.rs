//! What the agents are being used for: play, training or an evaluation.
//!
//! Nothing here calls a script, and not even prints, since a script may be listening to the log.
//! What there is to tell waits in [`Event`]s.

mod evaluating;
mod feeding;
mod rehearsal;
mod seat;
mod serving;
mod standing;
mod training;

pub use evaluating::{Evaluating, GivenPolicy};
pub use feeding::Feeding;
pub use rehearsal::Rehearsal;
pub use seat::{Driver, LaneId, Seat};
pub use serving::{Finale, Serving};
pub use standing::Standing;
pub use training::{Summary, Training};

use crate::agent::{Agent, RLAgent, Wiring};
use crate::workers::messages::LaneOrders;
use anyhow::Result;
use knack_data::groups::StartSeeds;
use knack_data::replay::Strategy;
use knack_data::rollout::Transition;
use knack_infer::episode::Episode;
use knack_infer::goal::GoalRule;
use knack_infer::policy::{Batch, Policy};
use knack_infer::random::{Rng, generator};
use knack_learn::trainer::Status;
use knack_run::run::{LearnerHandle, Run, RunOptions, StopReason};
use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

/// Past this many different messages, a game is only being flooded.
const MAX_MESSAGES: usize = 100;

thread_local! {
    static DIRECTOR: RefCell<Director> = RefCell::default();
}

pub fn with<T>(use_director: impl FnOnce(&mut Director) -> T) -> T {
    DIRECTOR.with_borrow_mut(use_director)
}

pub enum Event {
    Warning(String),
    Error(String),
    Progress(Box<Status>),
    Stopped(Summary),
}

#[derive(Default)]
pub struct Director {
    training: Option<Training>,
    evaluating: Option<Evaluating>,
    serving: Option<Serving>,
    feeding: Option<Feeding>,
    /// How the last run ended.
    summary: Option<Summary>,
    runs_started: u64,
    /// The seed for playing in many manners, while clips are wanted that way.
    variety: Option<u64>,
    /// For trained policies that draw their actions; the game's own seed decides it.
    sampler: Option<Rng>,
    /// Whether agents that follow the command are manual.
    is_manual: bool,
    /// Goes up whenever the seats given out no longer hold.
    epoch: u64,
    events: Vec<Event>,
    /// Sixteen copies of one agent have one fault between them.
    told: HashSet<String>,
    /// Those of the present or the last run.
    warnings: Vec<String>,
    is_shut_down: bool,
}

impl Director {
    pub fn start_training(&mut self, options: RunOptions) -> Result<&mut Run> {
        self.runs_started += 1;
        self.epoch += 1;
        self.told.clear();
        self.warnings.clear();
        Ok(&mut self.training.insert(Training::new(self.runs_started, Run::open(options)?)).run)
    }

    pub fn start_evaluating(&mut self, evaluating: Evaluating) {
        self.evaluating = Some(evaluating);
        self.epoch += 1;
    }

    pub fn start_serving(&mut self, serving: Serving) {
        self.serving = Some(serving);
        self.epoch += 1;
    }

    pub fn serving(&mut self) -> Option<&mut Serving> {
        self.serving.as_mut()
    }

    pub fn start_feeding(&mut self, feeding: Feeding) {
        self.feeding = Some(feeding);
    }

    pub fn feeding(&mut self) -> Option<&mut Feeding> {
        self.feeding.as_mut()
    }

    pub fn follow_orders(&mut self, lanes: Vec<LaneOrders>) -> Result<()> {
        let has_changed = self.feeding.as_mut().map(|feeding| feeding.follow(lanes)).transpose()?;
        self.epoch += u64::from(has_changed == Some(true));
        Ok(())
    }

    pub fn may_reset(&self, agent: u64) -> bool {
        self.serving.as_ref().is_none_or(|serving| serving.may_reset(agent))
    }

    /// The run, unless it has been told to stop.
    pub fn training(&self) -> Option<&Training> {
        self.training.as_ref().filter(|training| training.run.stop_reason().is_none())
    }

    pub fn training_mut(&mut self) -> Option<&mut Training> {
        self.training.as_mut()
    }

    /// The run, even while it stops.
    pub fn run(&self) -> Option<&Run> {
        self.training.as_ref().map(|training| &training.run)
    }

    pub fn evaluating(&self) -> Option<&Evaluating> {
        self.evaluating.as_ref()
    }

    pub fn rehearsal(&mut self) -> Option<&mut Rehearsal> {
        self.evaluating.as_mut()?.rehearsal.as_mut()
    }

    /// The seeds for an agent's reset, where starts are to repeat.
    pub fn deal_start(&mut self, agent: &Agent) -> Option<StartSeeds> {
        match &mut self.training {
            Some(_) if agent.is_in_trial() => None,
            Some(training) => training.deal_start(agent),
            None => Some(self.rehearsal()?.deal(agent.id)),
        }
    }

    pub fn runs_started(&self) -> u64 {
        self.runs_started
    }

    /// Of the current run, or else of the last.
    pub fn status(&self, behavior: &str) -> Option<&Status> {
        let is_named = |status: &&Status| status.policy.behavior.name == behavior;
        match &self.training {
            Some(training) => {
                training.run.learners().iter().map(|lane| &lane.status).find(is_named)
            }
            None => self.summary.as_ref()?.statuses.iter().find(is_named),
        }
    }

    /// A behaviour's newest policy, as a game is to play it.
    pub fn latest_policy(&self, behavior: &str) -> Option<Arc<Policy>> {
        let policies: Vec<_> = match &self.training {
            Some(training) => {
                training.run.learners().iter().map(LearnerHandle::latest_policy).collect()
            }
            None => self.summary.as_ref()?.statuses.iter().map(|it| it.policy.clone()).collect(),
        };
        policies.into_iter().find(|policy| policy.behavior.name == behavior)
    }

    pub fn set_paused(&mut self, paused: bool) {
        if let Some(training) =
            self.training.as_mut().filter(|training| training.is_paused != paused)
        {
            training.is_paused = paused;
            self.epoch += 1;
        }
    }

    pub fn set_variety(&mut self, seed: Option<u64>) {
        self.variety = seed;
        self.epoch += 1;
    }

    pub fn set_manual(&mut self) {
        self.epoch += u64::from(!std::mem::replace(&mut self.is_manual, true));
    }

    pub fn stop_training(&mut self, reason: StopReason) {
        if let Some(training) = &mut self.training {
            training.run.stop(reason);
        }
    }

    /// Stops the run and waits until it is saved.
    pub fn finish_training(&mut self) {
        let Some(training) = self.training.take() else { return };
        let (summary, result) = training.finish(&crate::coordinator::agents());
        if let Err(error) = result {
            self.report_fault(None, &error);
        }
        self.epoch += 1;
        self.summary = Some(summary.clone());
        self.events.push(Event::Stopped(summary));
    }

    pub fn shut_down(&mut self) {
        self.finish_training();
        self.is_shut_down = true;
    }

    pub fn is_shut_down(&self) -> bool {
        self.is_shut_down
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    /// Any fault stops training, which keeps what it had learned before.
    pub fn report_fault(&mut self, node: Option<&str>, error: &anyhow::Error) {
        self.stop_training(StopReason::Failed);
        if let Some(message) = self.first_telling(node, format!("{error:#}")) {
            self.events.push(Event::Error(message));
        }
    }

    pub fn warn(&mut self, node: Option<&str>, text: String) {
        if let Some(message) = self.first_telling(node, text) {
            self.warnings.push(message.clone());
            self.events.push(Event::Warning(message));
        }
    }

    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn first_telling(&mut self, node: Option<&str>, text: String) -> Option<String> {
        let is_new = self.told.len() < MAX_MESSAGES && self.told.insert(text.clone());
        is_new.then(|| node.map_or(text.clone(), |node| format!("{node}: {text}")))
    }

    pub fn before_tick(&mut self, agents: &[Rc<Agent>]) {
        let mut warnings = Vec::new();
        let begun = match (&mut self.training, &mut self.evaluating) {
            (Some(training), _) => training.begin(agents, &mut warnings),
            (_, Some(evaluating)) => evaluating.begin(agents),
            _ => Ok(()),
        };
        warnings.into_iter().for_each(|warning| self.warn(None, warning));
        if let Err(error) = begun {
            self.report_fault(None, &error);
        }
    }

    /// Gives the agents that are to start their episodes afresh.
    pub fn after_tick(&mut self) -> Vec<Rc<Agent>> {
        let Some(training) = &mut self.training else { return Vec::new() };
        let (run, round) = (&mut training.run, training.last_round);
        for lane in run.poll() {
            self.events.push(Event::Progress(Box::new(run.learners()[lane].status.clone())));
        }
        if run.has_ended() {
            self.finish_training();
            return Vec::new();
        }
        training.last_round = run.last_round();
        let is_new_round = training.last_round != round;
        let restarted = if is_new_round { training.agents_to_restart() } else { Vec::new() };
        self.epoch += u64::from(is_new_round);
        let mut lanes = training.run.learners().iter();
        if let Some(problem) = lanes.find_map(|lane| lane.groups.as_ref()?.problem()) {
            self.warn(None, problem.into());
        }
        restarted
    }

    /// Whether the seats have not been given out again since.
    pub fn is_current(&self, seat: &Seat) -> bool {
        seat.epoch == self.epoch
    }

    pub fn still_holds(&self, seat: &Seat, wiring: &Wiring) -> bool {
        self.is_current(seat) && seat.wiring == *wiring
    }

    /// Decides who drives an agent, and checks that the two fit.
    pub fn seat(&mut self, agent: &Agent, wiring: Wiring) -> Result<Seat> {
        let is_unprompted = self.runs_started == 0 && !crate::command::is_given();
        if wiring.control_mode == RLAgent::CONTROL_TRAIN && is_unprompted {
            self.start_training(crate::trainer::default_options(false))?;
        }
        let mut warnings = Vec::new();
        let mut seat = Seat::manual(wiring, self.epoch)?;
        seat.variety = self.variety;
        let follows = seat.wiring.follows_command();
        match self {
            Self { is_manual: true, .. } if follows => {}
            Self { serving: Some(serving), .. } if follows => serving.seat(&mut seat)?,
            Self { feeding: Some(feeding), .. } if follows => feeding.seat(agent, &mut seat)?,
            Self { training: Some(training), .. } if training.trains(&seat.wiring) => {
                training.seat(agent, &mut seat, &mut warnings)?
            }
            Self { evaluating: Some(evaluating), .. } => {
                evaluating.seat(agent, &mut seat, &mut warnings)?
            }
            _ => seat.take_own_policy(agent, &mut warnings)?,
        }
        seat.set_noise(self.evaluating.as_ref().and_then(|it| it.action_noise))?;
        warnings.into_iter().for_each(|warning| self.warn(Some(&agent.path), warning));
        Ok(seat)
    }

    pub fn decide(&mut self, driver: &Driver, batch: &mut Batch) -> Result<()> {
        match driver {
            Driver::Manual | Driver::Scripted | Driver::Remote => Ok(()),
            Driver::Fixed(policy, noise) => {
                if let Some(Evaluating { blur: Some((spread, rng)), .. }) = &mut self.evaluating {
                    policy.0.blur(batch, *spread, rng);
                }
                let seeded = || generator(godot::global::randi() as u64, "sampled actions");
                match *noise {
                    0.0 => policy.0.decide(batch, None),
                    noise => policy.0.act(batch, noise, self.sampler.get_or_insert_with(seeded)),
                }
            }
            Driver::Learner(lane, _) if let Some(feeding) = &mut self.feeding => {
                feeding.explore(lane.index, batch)
            }
            Driver::Learner(lane, policy) => match self.run_of(*lane) {
                Some(run) => run.explore(lane.index, batch),
                // A hook replaced the run during this tick.
                None => policy.0.decide(batch, None),
            },
        }
    }

    pub fn record(&mut self, lane: LaneId, transition: Transition, finished: Option<Episode>) {
        if let Some(feeding) = &mut self.feeding {
            let rollout = &mut feeding.lanes[lane.index].rollout;
            rollout.push(transition);
            rollout.episodes.extend(finished);
        } else if let Some(run) = self.run_of(lane) {
            run.record(lane.index, transition, finished);
        }
    }

    /// Gives `rule` an evaluation's tolerance, or tells the lane's learner of it. For a lane, gives
    /// how hindsight goals are picked: the strategy, how many, and a seed.
    pub fn agree_on_goal(
        &mut self,
        lane: Option<LaneId>,
        rule: &mut GoalRule,
    ) -> Option<(Strategy, usize, u64)> {
        if let Some(tolerance) =
            self.evaluating.as_ref().and_then(|evaluating| evaluating.goal_tolerance)
        {
            rule.tolerance = tolerance;
        }
        if let Some(Feeding { lanes, seed, .. }) = &self.feeding {
            let settings = &lanes[lane?.index].settings;
            return Some((settings.goal_strategy, settings.hindsight_goals, *seed));
        }
        let (run, index) = (self.run_of(lane?)?, lane?.index);
        let (seed, lane) = (run.seed(), &mut run.learners_mut()[index]);
        lane.goal = Some(rule.clone());
        Some((lane.settings.goal_strategy, lane.settings.hindsight_goals, seed))
    }

    pub fn difficulty(&self, wiring: &Wiring) -> f64 {
        let training = self.training().filter(|training| training.trains(wiring));
        let in_worker = || self.feeding.as_ref()?.difficulty(wiring);
        training.map(|training| training.difficulty(wiring)).or_else(in_worker).unwrap_or(1.0)
    }

    pub fn is_off_policy(&mut self, lane: LaneId) -> bool {
        match &self.feeding {
            Some(feeding) => feeding.lanes[lane.index].settings.is_off_policy(),
            None => self
                .run_of(lane)
                .is_some_and(|run| run.learners()[lane.index].settings.is_off_policy()),
        }
    }

    /// The run that `lane` is of, unless that is over.
    pub fn training_of(&mut self, lane: LaneId) -> Option<&mut Training> {
        self.training.as_mut().filter(|training| training.id == lane.run)
    }

    fn run_of(&mut self, lane: LaneId) -> Option<&mut Run> {
        self.training_of(lane).map(|training| &mut training.run)
    }

    pub fn claim_episode(&mut self, agent: u64) -> bool {
        self.evaluating.as_mut().is_some_and(|evaluating| evaluating.tally.shares.claim(agent))
    }

    pub fn note_evaluated_decision(&mut self) {
        if let Some(evaluating) = &mut self.evaluating {
            evaluating.decisions += 1;
        }
    }

    pub fn count_episode(&mut self, seat: &Seat, episode: Episode) {
        let Some(evaluating) = &mut self.evaluating else { return };
        let (length, was_cut) =
            (episode.length, episode.truncated && episode.length == evaluating.episode_limit);
        evaluating.tally.finish(&seat.wiring.behavior.to_string(), episode);
        if was_cut && evaluating.rehearsal.is_none() && seat.wiring.max_episode_steps == 0 {
            self.warn(None, format!("an episode was cut at {length} decisions; set max_episode_steps, or pass --episode-limit"));
        }
    }

    pub fn retire(&mut self, agent: u64) {
        if let Some(evaluating) = &mut self.evaluating {
            evaluating.tally.shares.remove_agent(agent);
        }
        let lanes = self.training.iter_mut().flat_map(|training| training.run.learners_mut());
        lanes.for_each(|lane| lane.evaluator.remove_agent(agent));
    }
}
