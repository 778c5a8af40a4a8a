//! The other copies of the game in a run of `train`: how many there are, and when they start.

use super::{JobContext, work};
use crate::command::progress::ProgressLine;
use anyhow::Result;
use knack_play::session::Session;
use knack_play::{diagnostics, engine, pace};
use knack_run::run::Run;
use knack_run::workers::{WorkerPool, Workload};

/// This process plays so many steps alone while the copies that Knack chose to add are loading. A
/// game that loads slowly mostly plays slowly too.
const HEAD_START_STEPS: u64 = 4096;

#[derive(Default)]
pub struct Workers {
    pool: Option<WorkerPool>,
    seed: u64,
    /// Until the run has a learner, if their number is left to Knack.
    is_open: bool,
    /// If Knack chose them: the step from which they play.
    chosen_for: Option<u64>,
}

impl Workers {
    /// With no `count`, it is chosen at the first decision.
    pub fn start(
        context: JobContext,
        run: &mut Run,
        count: Option<u32>,
        seed: u64,
    ) -> Result<Self> {
        let mut workers = Self { seed, is_open: count.is_none(), ..Self::default() };
        workers.spawn(context, run, count.unwrap_or(1))?;
        Ok(workers)
    }

    /// This process included.
    pub fn count(&self) -> u32 {
        self.pool.as_ref().map_or(1, WorkerPool::count)
    }

    pub fn replaced(&self) -> u64 {
        self.pool.as_ref().map_or(0, WorkerPool::replaced)
    }

    pub fn waited_seconds(&self) -> f64 {
        self.pool.as_ref().map_or(0.0, |pool| pool.waited.as_secs_f64())
    }

    fn spawn(&mut self, context: JobContext, run: &mut Run, count: u32) -> Result<()> {
        if count > 1 {
            let parameters = context.session.parameters.given();
            let command = move || work::command(&parameters);
            self.pool =
                Some(WorkerPool::start(count, command, self.seed, context.interrupted.clone())?);
            run.set_copies(count);
        }
        Ok(())
    }

    pub fn choose(
        &mut self,
        context: JobContext,
        run: &mut Run,
        line: &mut ProgressLine,
    ) -> Result<()> {
        if run.learners().is_empty() || !std::mem::take(&mut self.is_open) {
            return Ok(());
        }
        let cores = std::thread::available_parallelism().map_or(1, |count| count.get() as u32);
        let has_groups = run.learners().iter().any(|learner| learner.groups.is_some());
        // Where a tiler's copies cannot share a process, each core gets one.
        if let Some((arenas, obstacle)) = context.tilers.wanted_apart() {
            let count = if has_groups { 1 } else { arenas.min(cores) };
            line.say(&format!("Each copy of the game gets a process of its own, since {obstacle}. Training with {count}; --workers changes that."));
            return self.spawn(context, run, count);
        }
        // Whoever watches would miss half of the game, and drawing takes the cores already.
        let count = if has_groups || engine::has_renderer() {
            1
        } else {
            workload(context.session, run, cores).workers()
        };
        if count > 1 {
            line.say(&format!("Training with {count} copies of the game; --workers changes that."));
            self.chosen_for = Some(run.steps() + HEAD_START_STEPS);
        }
        self.spawn(context, run, count)
    }

    /// Call in each tick of training.
    pub fn tick(&mut self, session: &Session, run: &mut Run) -> Result<()> {
        let is_due = self.chosen_for.is_none_or(|first| run.steps() >= first);
        let Some(pool) = self.pool.as_mut().filter(|_| is_due) else { return Ok(()) };
        let result = pool.tick(run, session.decisions(), pace::speed_up());
        pool.warnings.drain(..).for_each(|warning| diagnostics::warn(None, warning));
        match result {
            // Nobody asked for them, and the game trains without.
            Err(error) if self.chosen_for.is_some() => {
                diagnostics::warn(
                    None,
                    format!(
                        "training goes on with one copy of the game, since the others failed ({error:#})"
                    ),
                );
                self.pool = None;
                run.set_copies(1);
                Ok(())
            }
            result => result,
        }
    }
}

fn workload(session: &Session, run: &Run, cores: u32) -> Workload {
    let agents = session.roster.commanded_agents();
    let period =
        agents.iter().map(|it| it.config().decision_period).max().unwrap_or(1).max(1) as u64;
    let nodes = engine::root().map(|root| engine::descendants(&root)).unwrap_or_default();
    let has_physics =
        nodes.iter().any(|it| it.is_class("CollisionObject2D") || it.is_class("CollisionObject3D"));
    let is_off_policy = run.learners().iter().any(|it| it.settings.is_off_policy());
    let steps = Some(run.step_limit()).filter(|&steps| steps > 0);
    Workload {
        agents: agents.len() as u32,
        ticks: steps.map(|steps| steps.saturating_mul(period)),
        is_slower_than_learner: has_physics && !is_off_policy,
        cores,
        memory_bytes: run.memory_bytes,
    }
}
