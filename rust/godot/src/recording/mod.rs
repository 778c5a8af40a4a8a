//! Records agents into libraries: through `TrajectoryRecorder` nodes, or at a command's request.

mod census;
mod cutter;
mod episode_log;
mod recorders;
mod scheduler;

pub use episode_log::{EpisodeLog, LoggedEpisode};
pub use scheduler::ClipRequest;

use crate::modes::Training;
use godot::prelude::*;
use knack_data::clip::Id;
use knack_data::library::LibraryFolder;
use knack_play::agent::Agent;
use knack_play::paths;
use knack_play::session::{Callback, Session, Step};
use knack_play::training_nodes::{RecorderConfig, TrajectoryRecorder};
use recorders::Recorders;
use std::cell::RefCell;

/// A capture reads scripts' properties, so `recorders` and `log` are taken out while they are in use.
#[derive(Default)]
pub struct ClipRecording {
    /// The `TrajectoryRecorder` nodes that have entered the tree since the last step.
    arrivals: RefCell<Vec<InstanceId>>,
    recorders: RefCell<Recorders>,
    /// While there is one, no recorder records: the audit's play is of no use to a library.
    log: RefCell<Option<EpisodeLog>>,
}

impl ClipRecording {
    /// Replaces the request. Clips that are being cut are dropped.
    pub fn request(&self, request: Option<ClipRequest>) {
        self.recorders.borrow_mut().take_request(request);
    }

    /// The clips of the request that are on disk, in the order of their cutting, and the library of each.
    pub fn saved(&self) -> (Vec<Id>, Vec<LibraryFolder>) {
        self.recorders.borrow().scheduler.saved.iter().cloned().unzip()
    }

    pub fn saved_count(&self) -> usize {
        self.recorders.borrow().scheduler.saved.len()
    }

    /// The library of the scene's first recorder, or the default one.
    pub fn scene_library(&self) -> LibraryFolder {
        let (recorders, arrivals) = (self.recorders.borrow(), self.arrivals.borrow());
        let first =
            recorders.nodes().chain(arrivals.iter().copied()).find(|id| id.lookup_validity());
        paths::library(&RecorderConfig::of(first).library.to_string())
    }

    /// Waits until every clip is on disk.
    pub fn flush(&self) {
        self.recorders.borrow_mut().scheduler.collect(true);
    }

    pub fn keep_log(&self, log: EpisodeLog) {
        self.log.replace(Some(log));
    }

    /// No recorder records from now on.
    pub fn switch_off(&self) {
        self.keep_log(EpisodeLog::new(false));
    }

    /// `None` with no log.
    pub fn with_log<T>(&self, use_log: impl FnOnce(&mut EpisodeLog) -> T) -> Option<T> {
        let mut log = self.log.take()?;
        let result = use_log(&mut log);
        self.log.replace(Some(log));
        Some(result)
    }

    fn with_recorders(&self, use_recorders: impl FnOnce(&mut Recorders)) {
        let mut recorders = self.recorders.take();
        use_recorders(&mut recorders);
        self.recorders.replace(recorders);
    }
}

impl Callback for ClipRecording {
    fn on_node_added(&self, _session: &Session, node: &Gd<Node>) {
        if node.clone().try_cast::<TrajectoryRecorder>().is_ok() {
            self.arrivals.borrow_mut().push(node.instance_id());
        }
    }

    fn after_observing(&self, session: &Session, step: &Step) {
        let is_scoring =
            || session.mode_as::<Training>().is_some_and(|it| it.run.last_round().is_some());
        if is_scoring() || self.with_log(|log| log.tick(session, step)).is_some() {
            return;
        }
        let arrivals = self.arrivals.take();
        if !(arrivals.is_empty() && self.recorders.borrow().is_idle()) {
            self.with_recorders(|recorders| recorders.tick(session, step, arrivals));
        }
    }

    fn on_restart(&self, session: &Session, agent: &Agent) {
        if self.with_log(|log| log.open(session, agent)).is_none() {
            self.with_recorders(|recorders| recorders.restart(session, agent));
        }
    }

    /// Tells recorders of the clips that have reached the disk.
    fn after_tick(&self, _session: &Session) {
        let saved = {
            let scheduler = &mut self.recorders.borrow_mut().scheduler;
            // A filled request is waited for, so that a run goes on at the same tick every time.
            scheduler.collect(scheduler.is_cut_in_full())
        };
        for (recorder, id) in saved {
            if let Ok(mut recorder) = Gd::<Object>::try_from_instance_id(recorder) {
                recorder.emit_signal("clip_saved", &[id.to_string().to_variant()]);
            }
        }
    }

    fn on_departure(&self, session: &Session, agent: &Agent) {
        self.with_log(|log| log.note_departure(session, agent));
    }

    fn on_shut_down(&self, _session: &Session) {
        self.flush();
    }
}
