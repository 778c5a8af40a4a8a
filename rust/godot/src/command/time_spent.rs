//! The part of a run's summary that says where its time went, and what to change.

use super::profiler::Cost;
use crate::modes::Summary;
use knack_play::session::{Session, Timed};
use serde::Serialize;

/// Seconds. All but `learning` are the main thread's, and add up to the run's time.
#[derive(Serialize)]
pub struct TimeSpent {
    /// Physics, and the scripts' own processing.
    engine: f64,
    /// The agents' hooks and nodes, and Knack's book-keeping around them.
    hooks: f64,
    inference: f64,
    recording: f64,
    /// For a learner, or for a worker's report.
    waiting: f64,
    /// Of the busiest learner, on threads of its own.
    learning: f64,
    pub advice: String,
    costliest: Vec<Cost>,
    pub costliest_in_words: Option<String>,
}

/// What the advice depends on, besides the times.
pub struct Circumstances {
    pub workers: u32,
    pub waited_for_workers: f64,
    pub is_off_policy: bool,
    pub costliest: Vec<Cost>,
}

impl TimeSpent {
    pub fn of(
        session: &Session,
        summary: &Summary,
        seconds: f64,
        circumstances: Circumstances,
    ) -> Self {
        let [own, inference, recording] = [Timed::Tick, Timed::Inference, Timed::Recording]
            .map(|it| session.stopwatch.seconds(it));
        let for_learners = summary.waiting_time.as_secs_f64();
        let waiting = for_learners + circumstances.waited_for_workers;
        let learning = summary.statuses.iter().map(|status| status.learning_time).max();
        let mut spent = Self {
            engine: (seconds - own).max(0.0),
            hooks: (own - inference - recording - waiting).max(0.0),
            inference,
            recording,
            waiting,
            learning: learning.unwrap_or_default().as_secs_f64(),
            advice: String::new(),
            costliest_in_words: name_costs(&circumstances.costliest, seconds),
            costliest: circumstances.costliest.clone(),
        };
        spent.advice = spent.advise(for_learners / seconds, circumstances);
        spent
    }

    fn advise(&self, waiting_share: f64, circumstances: Circumstances) -> String {
        let Circumstances { workers, is_off_policy, .. } = circumstances;
        let cores = std::thread::available_parallelism().map_or(1, |count| count.get() as u32);
        let more = (cores > workers).then(|| format!("try --workers {}", cores.min(4 * workers)));
        let (cause, remedies) =
            match self.engine.max(self.hooks).max(self.inference).max(self.recording) {
                _ if waiting_share > 0.25 => {
                    let setting = if is_off_policy { "updates_per_step" } else { "epochs" };
                    ("The learner", vec![Some(format!("lower {setting} or hidden_size"))])
                }
                most if most == self.engine => {
                    ("The engine", vec![more, Some("simplify the physics".into())])
                }
                most if most == self.hooks => (
                    "The time in hooks and sensors",
                    vec![more, Some("observe less, or raise decision_period".into())],
                ),
                most if most == self.inference => (
                    "Inference",
                    vec![more, Some("lower hidden_size, or add agents to share each pass".into())],
                ),
                _ => ("Recording", vec![Some("raise steps_between_clips".into())]),
            };
        // Only the clock shows this, so no default can follow it.
        let has_idle_learner = is_off_policy && self.learning < 0.5 * (self.engine + self.hooks);
        let fewer_steps =
            has_idle_learner.then(|| "raise updates_per_step, which can save steps".into());
        let remedies: Vec<_> = remedies.into_iter().chain([fewer_steps]).flatten().collect();
        format!("{cause} sets the pace. For more speed, {}.", remedies.join("; or "))
    }

    pub fn in_words(&self) -> String {
        let Self { engine, hooks, inference, recording, waiting, learning, .. } = *self;
        let whole = engine + hooks + inference + recording + waiting;
        let share = |seconds: f64| format!("{:.0}%", 100.0 * seconds / whole);
        let recording =
            (recording > 0.005 * whole).then(|| format!(", recording {}", share(recording)));
        format!(
            "Time: engine {}, hooks {}, inference {}{}, waiting {}; learning ran alongside for {}.",
            share(engine),
            share(hooks),
            share(inference),
            recording.unwrap_or_default(),
            share(waiting),
            share(learning.min(whole))
        )
    }
}

fn name_costs(costs: &[Cost], whole: f64) -> Option<String> {
    let name = |Cost { name, nodes, example, seconds, .. }: &Cost| {
        let others = if *nodes > 1 { format!(" and {} more", nodes - 1) } else { String::new() };
        format!("{name} ({example}{others}) {:.0}%", 100.0 * seconds / whole)
    };
    let names = Vec::from_iter(costs.iter().map(name)).join(", ");
    let remedy = match costs.iter().all(|cost| cost.is_needed) {
        true => "",
        false => " A KnackLeaveOut switches off what training does not need.",
    };
    (!costs.is_empty()).then(|| format!("The costliest nodes: {names}.{remedy}"))
}
