//! Every thread that Knack starts. None touches the engine, and each is joined when its handle
//! is dropped.

use crate::writer::WriteJob;
use anyhow::{Context, Result, anyhow};
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded, unbounded};
use knack_data::clip::Id;
use knack_data::library::{ClipStore, LibraryFolder, Recording};
use knack_learn::trainer::{Delivery, Status, Trainer};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

const OFF_POLICY_ROW_STEPS: u64 = 1024;
/// Bounds the memory that a stalled disk takes, and the wait as a game quits.
const MAX_WAITING_CLIPS: usize = 64;

/// A thread whose error, or panic, comes back as a result.
pub struct BackgroundThread<T> {
    name: &'static str,
    handle: Option<JoinHandle<Result<T>>>,
}

impl<T: Send + 'static> BackgroundThread<T> {
    pub fn spawn(
        name: &'static str,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<Self> {
        let handle = std::thread::Builder::new().name(format!("knack {name}")).spawn(work);
        let handle = handle.with_context(|| format!("cannot start the {name} thread"))?;
        Ok(Self { name, handle: Some(handle) })
    }

    pub fn is_finished(&self) -> bool {
        self.handle.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Waits for the result; `None` if it was taken before.
    pub fn join(&mut self) -> Result<Option<T>> {
        let crashed = |panic: Box<dyn std::any::Any + Send>| {
            let formatted = panic.downcast_ref::<String>().map(String::as_str);
            let text = formatted.or(panic.downcast_ref::<&str>().copied());
            Err(anyhow!("the {} crashed: {}", self.name, text.unwrap_or("no reason given")))
        };
        self.handle.take().map(|handle| handle.join().unwrap_or_else(crashed)).transpose()
    }
}

impl<T> Drop for BackgroundThread<T> {
    fn drop(&mut self) {
        drop(self.handle.take().map(JoinHandle::join));
    }
}

/// Waits for a message. `None` if the sender is gone, or the wait is cancelled.
pub(crate) fn receive<T>(queue: &Receiver<T>, is_cancelled: impl Fn() -> bool) -> Option<T> {
    const CHECK_EVERY: Duration = Duration::from_millis(20);
    while !is_cancelled() {
        match queue.recv_timeout(CHECK_EVERY) {
            Err(RecvTimeoutError::Timeout) => {}
            other => return other.ok(),
        }
    }
    None
}

/// What became of a clip that was handed to a [`ClipWriter`].
pub struct StoredClip {
    /// The number that it was handed over with.
    pub ticket: u64,
    pub id: Result<Id>,
    pub warning: Option<String>,
}

/// Adds clips to one library. Dropping it waits for those still queued.
pub struct ClipWriter {
    pub recordings: Sender<(u64, Recording)>,
    pub stored: Receiver<StoredClip>,
    _worker: BackgroundThread<()>,
}

impl ClipWriter {
    pub fn spawn(folder: LibraryFolder) -> Result<Self> {
        let (recordings, queue) = bounded::<(u64, Recording)>(MAX_WAITING_CLIPS);
        let (outbox, stored) = unbounded();
        let write = move || {
            let mut store = ClipStore::open(folder);
            for (ticket, recording) in queue {
                let (warning, id) = match &mut store {
                    Ok(store) => (store.change_of_spaces(&recording.clip), store.add(recording)),
                    Err(error) => (None, Err(anyhow!("{error:#}"))),
                };
                let _ = outbox.send(StoredClip { ticket, id, warning });
            }
            Ok(())
        };
        Ok(Self { recordings, stored, _worker: BackgroundThread::spawn("clip writer", write)? })
    }
}

/// How the main thread cuts the learners short.
#[derive(Default)]
pub(crate) struct Signals {
    /// Abandon the update under way.
    pub cancelled: AtomicBool,
    /// The run failed, so a policy that never had an update is not worth a file.
    pub failed: AtomicBool,
}

/// A learner on its own thread. It saves and ends when `deliveries` is dropped.
pub(crate) struct LearnerThread {
    pub deliveries: Option<Sender<Delivery>>,
    pub updates: Receiver<Status>,
    pub worker: BackgroundThread<()>,
}

impl LearnerThread {
    pub fn spawn(
        trainer: Trainer,
        writer: Sender<WriteJob>,
        signals: Arc<Signals>,
        is_live: bool,
    ) -> Result<Self> {
        let (deliveries, inbox) = bounded(1);
        let (outbox, updates) = unbounded();
        let worker = BackgroundThread::spawn("learner", move || {
            if is_live {
                wake_without_interrupting();
            }
            learn(trainer, &inbox, &outbox, &writer, &signals)
        })?;
        Ok(Self { deliveries: Some(deliveries), updates, worker })
    }
}

/// Linux may run a woken thread at once on its waker's core, which holds up the game's tick for
/// milliseconds. A batch thread waits its turn, and gets the same share of the time.
fn wake_without_interrupting() {
    #[cfg(target_os = "linux")]
    {
        use thread_priority::*;
        /// Stands for a niceness of 0.
        const USUAL: u8 = 47;
        let batch = ThreadSchedulePolicy::Normal(NormalThreadSchedulePolicy::Batch);
        if let Ok(usual) = ThreadPriority::try_from(USUAL) {
            // A system that refuses only makes some ticks longer.
            let _ = set_thread_priority_and_policy(thread_native_id(), usual, batch);
        }
    }
}

fn learn(
    mut trainer: Trainer,
    inbox: &Receiver<Delivery>,
    outbox: &Sender<Status>,
    writer: &Sender<WriteJob>,
    signals: &Signals,
) -> Result<()> {
    let interval = Duration::from_secs_f64(trainer.settings.autosave_seconds);
    let mut saved_at: Option<Instant> = None;
    // An off-policy learner's chunks are far too small to log each.
    let rows_apart = if trainer.settings.is_off_policy() { OFF_POLICY_ROW_STEPS } else { 1 };
    let mut unlogged = None;
    // A send fails only when the other side has ended, and that side reports why.
    let mut updates = || -> Result<()> {
        for delivery in inbox {
            let (before, every) = (trainer.counters.steps, trainer.settings.snapshot_steps);
            let Some(row) = trainer.learn(&delivery, &|| signals.cancelled.load(Relaxed))? else {
                break;
            };
            let _ = outbox.send(trainer.status());
            unlogged = Some(row);
            if let Some(row) = unlogged.take_if(|row| row.step / rows_apart > before / rows_apart) {
                let _ = writer.send(WriteJob::Log(row));
            }
            if trainer.counters.steps / every > before / every {
                let _ = writer.send(match trainer.has_learned_reward() {
                    true => WriteJob::Snapshot(Box::new(trainer.clone())),
                    false => WriteJob::KeepPolicy(trainer.policy()),
                });
            }
            if saved_at.is_none_or(|time| time.elapsed() >= interval) {
                saved_at = Some(Instant::now());
                let _ = writer.send(WriteJob::Save(Box::new(trainer.clone())));
            }
        }
        Ok(())
    };
    // An update works on a copy, so even after a panic the trainer is that of the last good one.
    let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(&mut updates));
    if let Some(row) = unlogged {
        let _ = writer.send(WriteJob::Log(row));
    }
    let failed = !matches!(result, Ok(Ok(()))) || signals.failed.load(Relaxed);
    if trainer.counters.updates > 0 || !failed {
        let _ = writer.send(WriteJob::Save(Box::new(trainer)));
    }
    result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
