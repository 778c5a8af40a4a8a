//! More copies of the game, in processes of their own, that feed this one's run.
//!
//! All play in rounds of the same number of ticks, and the run takes each report at a set tick and
//! in a set order. So a run with workers is repeatable too, unless one of them dies.

pub mod connection;
mod count;
pub mod messages;
mod process;

pub use count::Workload;

use crate::league::matchmaking::Player;
use crate::run::{Run, SelfPlay};
use anyhow::{Result, bail, ensure};
use knack_data::rollout::{Outcome, Rollout};
use knack_infer::random::{Rng, generator};
use messages::{LearnerOrders, MatchOrders, Need, Orders, Report};
use process::Process;
use rand::RngExt;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// With a round in hand, a worker need not wait for the run's answer to its report.
const ROUNDS_AHEAD: usize = 2;
/// All copies' decisions in a round. More would be made with older policies.
const ROUND_DECISIONS: u64 = 128;
const MOST_ROUND_TICKS: u64 = 256;
const MOST_FALSE_STARTS: u32 = 3;
/// After this many rounds of waiting for one policy, it is time to say so.
const LONG_WAIT_ROUNDS: u32 = 200;
/// Sets the streams of different processes apart.
const STREAM_BITS: u32 = 40;

struct Worker {
    process: Process,
    /// Counts up with each process that is started.
    number: u64,
    open_orders: usize,
    /// The updates behind the policy that it has, for each learner.
    updates: Vec<u64>,
    /// The revision of the schedule of matches that it has, and the players whose policies it has.
    schedule: (u64, Vec<Player>),
    /// Processes in a row in this place that died before their first report.
    false_starts: u32,
    /// What its last report asked for.
    need: Option<Need>,
    rounds_waited: u32,
}

pub struct WorkerPool {
    workers: Vec<Worker>,
    same_game: Box<dyn Fn() -> Command>,
    seeds: Rng,
    started: u64,
    interrupted: Arc<AtomicBool>,
    ticks_left: u64,
    /// The ticks and this process's decisions, since the first round.
    played: Option<(u64, u64)>,
    pub waited: Duration,
    /// For its owner to take.
    pub warnings: Vec<String>,
}

impl WorkerPool {
    /// `count` includes this process. `same_game` gives the `work` command of another copy.
    pub fn start(
        count: u32,
        same_game: impl Fn() -> Command + 'static,
        seed: u64,
        interrupted: Arc<AtomicBool>,
    ) -> Result<Self> {
        // Unhandled, this signal ends the run as it writes orders to a worker that has died.
        #[cfg(unix)]
        signal_hook::flag::register(signal_hook::consts::SIGPIPE, Arc::default())?;
        let mut pool = Self {
            workers: Vec::new(),
            same_game: Box::new(same_game),
            seeds: generator(seed, "workers"),
            started: 0,
            interrupted,
            ticks_left: 0,
            played: None,
            waited: Duration::ZERO,
            warnings: Vec::new(),
        };
        pool.workers = (1..count).map(|_| pool.spawn()).collect::<Result<_>>()?;
        Ok(pool)
    }

    fn spawn(&mut self) -> Result<Worker> {
        self.started += 1;
        let (process, number) =
            (Process::start((self.same_game)(), self.seeds.random())?, self.started);
        Ok(Worker {
            process,
            number,
            open_orders: 0,
            updates: Vec::new(),
            schedule: Default::default(),
            false_starts: 0,
            need: None,
            rounds_waited: 0,
        })
    }

    pub fn count(&self) -> u32 {
        self.workers.len() as u32 + 1
    }

    pub fn replaced(&self) -> u64 {
        self.started - self.workers.len() as u64
    }

    /// Call once per tick of a run that has a learner. `decisions` are all of this process.
    pub fn tick(&mut self, run: &mut Run, decisions: u64, speed_up: u32) -> Result<()> {
        let (ticks, first_decisions) = self.played.get_or_insert((0, decisions));
        *ticks += 1;
        self.ticks_left = self.ticks_left.saturating_sub(1);
        if self.ticks_left > 0 {
            return Ok(());
        }
        let decisions = (decisions - *first_decisions) * (self.workers.len() as u64 + 1);
        let round = (ROUND_DECISIONS * *ticks).div_ceil(decisions.max(1));
        self.ticks_left = round.min(MOST_ROUND_TICKS).min(2 * *ticks);
        (0..self.workers.len()).try_for_each(|index| self.exchange(index, run, speed_up))
    }

    /// Takes a worker's report if that is due, and gives it new orders.
    fn exchange(&mut self, index: usize, run: &mut Run, speed_up: u32) -> Result<()> {
        if self.workers[index].open_orders == ROUNDS_AHEAD {
            let (started, worker) = (Instant::now(), &mut self.workers[index]);
            let report = worker.process.report(|| self.interrupted.load(Relaxed));
            self.waited += started.elapsed();
            match report {
                Some(Report::Played(rollouts, results)) => {
                    (worker.open_orders, worker.false_starts) = (worker.open_orders - 1, 0);
                    worker.rounds_waited = 0;
                    results.into_iter().for_each(|result| run.self_play.record(result));
                    take_in(run, rollouts, worker.number);
                }
                Some(Report::Waiting(need)) => self.warnings.extend(worker.note_wait(need)),
                Some(Report::Quit) => self.replace(index, true)?,
                Some(Report::Failed(message)) => bail!("worker {}: {message}", index + 2),
                None if self.interrupted.load(Relaxed) => return Ok(()),
                None => self.replace(index, false)?,
            }
        }
        self.workers[index].order(run, self.ticks_left, speed_up)
    }

    fn replace(&mut self, index: usize, has_quit: bool) -> Result<()> {
        let (number, false_starts) = (index + 2, self.workers[index].false_starts + 1);
        let (once, always) = match has_quit {
            true => (
                "ended, since its game called quit()",
                "keeps ending as it starts, since its game calls quit(); do not call that in training",
            ),
            false => ("died", "keeps dying as it starts; can two copies of this game run at once?"),
        };
        ensure!(false_starts <= MOST_FALSE_STARTS, "worker {number} {always}");
        self.workers[index] = Worker { false_starts, ..self.spawn()? };
        self.warnings.push(format!("worker {number} {once}, and was replaced"));
        Ok(())
    }
}

impl Worker {
    /// Gives a warning once the wait is long.
    fn note_wait(&mut self, need: Need) -> Option<String> {
        self.open_orders -= 1;
        self.rounds_waited = self.rounds_waited.saturating_add(1);
        let Need::Policy(behavior) = self.need.insert(need) else { return None };
        (self.rounds_waited == LONG_WAIT_ROUNDS).then(|| format!(
            "a worker stands still until an agent of the behavior {behavior:?} has decided in the first copy of the game too"
        ))
    }

    fn order(&mut self, run: &Run, ticks: u64, speed_up: u32) -> Result<()> {
        self.updates.resize(run.learners().len(), u64::MAX);
        let mut learners = Vec::new();
        for (learner, known) in run.learners().iter().zip(&mut self.updates) {
            ensure!(learner.groups.is_none(), "GRPO cannot use --workers; set advantages to gae");
            let status = &learner.status;
            let is_new = std::mem::replace(known, status.counters.updates) != *known;
            let policy = is_new.then(|| status.policy.to_bytes()).transpose()?;
            learners.push(LearnerOrders {
                policy: policy.map(|policy| (policy, learner.settings.clone())),
                channels: learner.channels.iter().map(|channel| channel.name.clone()).collect(),
                random_action_rate: status.random_action_rate,
                difficulty: status.difficulty,
            });
        }
        let difficulty = match self.need.take() {
            Some(Need::Difficulty(name, settings)) => {
                Some((name.clone(), run.difficulty(&name, &settings)))
            }
            _ => None,
        };
        let is_outdated = self.schedule.0 != run.self_play.revision;
        let matches = is_outdated.then(|| self.match_orders(&run.self_play)).transpose()?;
        self.process.order(&Orders { ticks, speed_up, learners, difficulty, matches });
        self.open_orders += 1;
        Ok(())
    }

    fn match_orders(
        &mut self,
        SelfPlay { matchmaker, revision, .. }: &SelfPlay,
    ) -> Result<MatchOrders> {
        let mut players = Vec::new();
        for (player, policies) in &matchmaker.policies {
            let files = || policies.iter().map(|policy| policy.to_bytes()).collect::<Result<_>>();
            players.push((
                player.clone(),
                (!self.schedule.1.contains(player)).then(files).transpose()?,
            ));
        }
        self.schedule = (*revision, matchmaker.policies.keys().cloned().collect());
        Ok(MatchOrders { schedule: matchmaker.schedule.clone(), players })
    }
}

fn take_in(run: &mut Run, rollouts: Vec<Rollout>, worker: u64) {
    for (learner, mut rollout) in rollouts.into_iter().enumerate() {
        rollout.streams.iter_mut().for_each(|stream| *stream |= worker << STREAM_BITS);
        let mut episodes = std::mem::take(&mut rollout.episodes).into_iter();
        for transition in rollout.transitions() {
            let is_last = transition.outcome != Outcome::Continued;
            run.record(learner, transition, is_last.then(|| episodes.next()).flatten());
        }
    }
}
