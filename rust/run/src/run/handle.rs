//! The main thread's end of one behaviour's training: gathers rollouts and takes in new policies.

use crate::evaluation::Evaluator;
use crate::league::Standing;
use crate::threads::{LearnerThread, receive};
use anyhow::{Context, Result};
use knack_data::channels::Channels;
use knack_data::groups::{Groups, StartSeeds};
use knack_data::rollout::{Rollout, Transition};
use knack_data::run_folder::metrics::Scalars;
use knack_data::settings::{FULL_ROLLOUT_STEPS, Settings};
use knack_infer::goal::GoalRule;
use knack_infer::policy::Policy;
use knack_infer::random::Rng;
use knack_learn::carry::Changes;
use knack_learn::trainer::{Delivery, Status};
use knack_learn::waiting;
use knack_taste::model::Taste;
use knack_taste::promise::TaskFloor;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub struct LearnerHandle {
    pub settings: Settings,
    pub status: Status,
    pub evaluator: Evaluator,
    /// Go with the next rollout.
    pub reward_model: Option<Arc<Taste>>,
    pub task_floor: Option<TaskFloor>,
    pub goal: Option<GoalRule>,
    pub scalars: Scalars,
    pub channels: Channels,
    /// Present if it went on from a policy.
    pub carried: Option<Changes>,
    /// Present under GRPO.
    pub groups: Option<Groups>,
    /// Present if it has a rival that learns.
    pub standing: Option<Standing>,
    /// Draws this behaviour's actions.
    pub(super) rng: Rng,
    pub(super) rollout: Rollout,
    /// Whether `status` changed since the run last reported it.
    pub(super) has_news: bool,
    pub(super) dropped_rollouts: u64,
    thread: LearnerThread,
    awaited_updates: usize,
    /// In all rollouts before the present one.
    earlier_steps: u64,
    dropped_steps: u64,
    progress: f64,
    delivered_at: Instant,
    /// For the learner: in all, and since the last delivery.
    pub(super) waited: (Duration, Duration),
}

impl LearnerHandle {
    pub(super) fn new(
        settings: Settings,
        (status, evaluator): (Status, Evaluator),
        rng: Rng,
        thread: LearnerThread,
        progress: f64,
    ) -> Self {
        Self {
            earlier_steps: status.counters.steps,
            settings,
            status,
            evaluator,
            reward_model: None,
            task_floor: None,
            goal: None,
            scalars: Scalars::new(),
            channels: Channels::default(),
            carried: None,
            groups: None,
            standing: None,
            rng,
            rollout: Rollout::default(),
            has_news: false,
            dropped_rollouts: 0,
            thread,
            awaited_updates: 0,
            dropped_steps: 0,
            progress,
            delivered_at: Instant::now(),
            waited: Default::default(),
        }
    }

    pub fn name(&self) -> &str {
        &self.status.policy.behavior.name
    }

    /// The newest policy, as a game is to play it.
    pub fn latest_policy(&self) -> Arc<Policy> {
        match self.evaluator.selection().noise {
            0.0 => self.status.policy.clone(),
            noise => Arc::new(self.status.policy.with_noise(noise)),
        }
    }

    /// Under GRPO, how `agent`'s next episode is to start.
    pub fn next_start(&mut self, agent: u64) -> Option<StartSeeds> {
        Some(self.groups.as_mut()?.next_start(agent, &mut self.rollout))
    }

    pub(super) fn record(&mut self, transition: Transition) {
        match &mut self.groups {
            Some(groups) => groups.record(transition, &mut self.rollout),
            None => self.rollout.push(transition),
        }
    }

    pub(super) fn is_full(&self, copies: u64) -> bool {
        let steps = self.settings.delivery_steps(self.earlier_steps, copies);
        let longest =
            if self.settings.is_off_policy() { steps } else { steps.max(FULL_ROLLOUT_STEPS) };
        self.rollout.len() >= longest.min((steps as f64 / self.status.pace) as usize)
    }

    /// Adds what was held back to the rollout, and says whether that has any steps.
    pub(super) fn gather_rest(&mut self) -> bool {
        self.groups.iter_mut().for_each(|groups| groups.flush(&mut self.rollout));
        !self.rollout.is_empty()
    }

    /// Hands the rollout to the learner without waiting, or drops it if one is queued already.
    pub(super) fn deliver(&mut self, progress: f64, may_drop: bool, free_cores: isize) {
        let Some(deliveries) = &self.thread.deliveries else { return };
        // A simulation that mostly waits leaves its own core free.
        let is_mostly_idle = 3 * std::mem::take(&mut self.waited.1) > self.delivered_at.elapsed();
        let will_wait = !may_drop && self.lag() == 0;
        self.evaluator.log(&mut self.scalars);
        let delivery = Delivery {
            has_spare_core: free_cores + isize::from(is_mostly_idle || will_wait) > 0,
            rollout: std::mem::take(&mut self.rollout),
            channels: self.channels.clone(),
            dropped_steps: self.dropped_steps,
            progress: std::mem::replace(&mut self.progress, progress),
            seconds: self.delivered_at.elapsed().as_secs_f64(),
            reward_model: self.reward_model.clone(),
            task_floor: self.task_floor,
            has_rival: self.standing.is_some(),
            goal: self.goal.clone(),
            scalars: self.scalars.clone(),
        };
        let steps = delivery.rollout.len() as u64;
        self.earlier_steps += steps;
        let started = Instant::now();
        let taken = if may_drop {
            deliveries.try_send(delivery).is_ok()
        } else {
            deliveries.send(delivery).is_ok()
        };
        self.waited.0 += started.elapsed();
        if taken {
            self.awaited_updates += 1;
            self.dropped_steps = 0;
            self.delivered_at = Instant::now();
        } else {
            self.dropped_rollouts += 1;
            self.dropped_steps += steps;
        }
    }

    /// Lockstep: blocks until no more than `policy_lag` updates are outstanding.
    pub(super) fn catch_up(&mut self, interrupted: &AtomicBool) {
        let started = Instant::now();
        while self.awaited_updates > self.lag()
            && let Some(status) = receive(&self.thread.updates, || interrupted.load(Relaxed))
        {
            self.accept(status);
        }
        self.waited = (self.waited.0 + started.elapsed(), started.elapsed());
    }

    fn lag(&self) -> usize {
        if self.settings.is_off_policy() { 1 } else { self.settings.policy_lag }
    }

    pub(super) fn take_updates(&mut self) {
        while let Ok(status) = self.thread.updates.try_recv() {
            self.accept(status);
        }
    }

    fn accept(&mut self, status: Status) {
        self.awaited_updates -= 1;
        self.status = status;
        self.has_news = true;
    }

    /// Lets the learner finish what it has, save and end.
    pub(super) fn close(&mut self) {
        self.thread.deliveries = None;
    }

    pub(super) fn has_ended(&self) -> bool {
        self.thread.worker.is_finished()
    }

    pub(super) fn join(&mut self) -> Result<()> {
        self.close();
        let result = self.thread.worker.join();
        self.take_updates();
        if self.status.learning_time.is_zero() && !self.rollout.is_empty() {
            let gathered = std::mem::take(&mut self.rollout).len();
            let needed = self.settings.delivery_steps(self.earlier_steps, 1);
            self.status.advice.push(waiting::for_rollout(&self.settings, gathered, needed));
        }
        result.map(drop).with_context(|| format!("behavior {:?}", self.name()))
    }
}
