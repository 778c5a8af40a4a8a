//! What all cutters share: when a clip may begin, and the way to the libraries.

use crate::modes::Training;
use anyhow::{Context, Result, anyhow, bail};
use godot::prelude::*;
use knack_data::clip::{Id, MAX_STEPS};
use knack_data::library::{LibraryFolder, Recording};
use knack_infer::policy::Behavior;
use knack_infer::random::{Rng, generator};
use knack_play::agent::Agent;
use knack_play::session::Session;
use knack_play::training_nodes::RecorderConfig;
use knack_play::{diagnostics, paths};
use knack_run::threads::{ClipWriter, StoredClip};
use rand::RngExt;
use std::collections::HashMap;

const CLIP_SECONDS: f32 = 2.0;
const STEPS_ON_REQUEST: usize = 8;
/// After this many episodes in a row that are shorter than a clip, it is time to say so.
const MAX_SHORT_EPISODES: u32 = 200;

/// What a command wants recorded. It wins over the scene's recorders, and stands in for missing ones.
#[derive(Clone)]
pub struct ClipRequest {
    pub library: Option<LibraryFolder>,
    pub clip_steps: Option<usize>,
    /// `None` for every behaviour.
    pub behavior: Option<String>,
    pub has_footage: bool,
    /// How many clips; `None` for no end.
    pub clips: Option<usize>,
    /// Agents past the first this many are left out, as when one keyboard drives them all.
    pub agents: usize,
    pub seed: u64,
}

impl ClipRequest {
    /// Keeps the scene's recorders from recording.
    pub fn none() -> Self {
        let (library, clip_steps, behavior) = Default::default();
        Self {
            library,
            clip_steps,
            behavior,
            has_footage: false,
            clips: Some(0),
            agents: 0,
            seed: 0,
        }
    }

    /// The steps of its clips, where no recorder says otherwise.
    pub fn steps_for(&self, behavior: &Behavior) -> usize {
        self.clip_steps.unwrap_or_else(|| usual_steps(behavior.decision_period, behavior.tick_rate))
    }

    pub(super) fn covers(&self, agent: &Agent) -> bool {
        self.behavior.as_ref().is_none_or(|behavior| agent.config().behavior == behavior.as_str())
    }
}

#[derive(Default)]
pub struct ClipScheduler {
    request: Option<(ClipRequest, Rng)>,
    /// Of the request: clips handed to a writer, and those that are on disk.
    finished: usize,
    pub(super) saved: Vec<(Id, LibraryFolder)>,
    /// Clips that cutters are cutting now.
    pub(super) cutting: usize,
    /// By library and behaviour: the run, and its steps when a clip last began.
    last_training_clips: HashMap<[GString; 2], (u64, u64)>,
    /// How many in a row, and the longest of them.
    short_episodes: (u32, u64),
    writers: HashMap<LibraryFolder, ClipWriter>,
    next_ticket: u64,
    /// The recorder of each clip that is being written, and whether it fills the request.
    tickets: HashMap<u64, (Option<InstanceId>, bool)>,
}

impl ClipScheduler {
    pub(super) fn take_request(&mut self, request: Option<ClipRequest>) {
        self.request =
            request.map(|request| (request.clone(), generator(request.seed, "gaps between clips")));
        (self.finished, self.short_episodes) = (0, (0, 0));
        self.saved.clear();
        self.tickets.values_mut().for_each(|(_, fills_request)| *fills_request = false);
    }

    pub fn request(&self) -> Option<&ClipRequest> {
        self.request.as_ref().map(|(request, _)| request)
    }

    pub(super) fn is_cut_in_full(&self) -> bool {
        self.request()
            .and_then(|request| request.clips)
            .is_some_and(|wanted| self.finished >= wanted)
    }

    pub fn wants_footage(&self) -> bool {
        self.request().is_none_or(|request| request.has_footage)
    }

    pub fn clip_steps(&self) -> Option<usize> {
        self.request()?.clip_steps
    }

    pub(super) fn may_begin(
        &self,
        session: &Session,
        agent: &Agent,
        recorder: &RecorderConfig,
    ) -> bool {
        if self.request().is_some_and(|request| !request.covers(agent)) {
            return false;
        }
        if let Some(wanted) = self.request().and_then(|request| request.clips) {
            return self.finished + self.cutting < wanted;
        }
        let Some((run, steps)) = learning_steps(session) else { return true };
        let config = agent.config();
        let is_due = |&(last_run, last): &(u64, u64)| {
            run != last_run || steps >= last + recorder.steps_between_clips
        };
        !config.follows_command()
            || self
                .last_training_clips
                .get(&self.series(config.behavior, recorder))
                .is_none_or(is_due)
    }

    pub(super) fn note_begun(&mut self, session: &Session, agent: &Agent, config: &RecorderConfig) {
        self.cutting += 1;
        if let Some(now) = learning_steps(session).filter(|_| !agent.is_gone()) {
            self.last_training_clips.insert(self.series(agent.config().behavior, config), now);
        }
    }

    /// Clips that share one gap in training. With one gap for all, the first cutter would take each turn.
    fn series(&self, behavior: GString, config: &RecorderConfig) -> [GString; 2] {
        let is_requested = self.request().is_some_and(|request| request.library.is_some());
        [if is_requested { GString::new() } else { config.library.clone() }, behavior]
    }

    /// Gaps spread a command's clips over whole episodes.
    pub fn gap_after_clip(&mut self, clip_steps: usize) -> usize {
        self.request.as_mut().map_or(0, |(_, rng)| rng.random_range(0..=2 * clip_steps))
    }

    pub fn note_short_episode(
        &mut self,
        agent: &Agent,
        length: u64,
        clip_steps: usize,
    ) -> Result<()> {
        let (count, longest) =
            (self.short_episodes.0.saturating_add(1), self.short_episodes.1.max(length));
        self.short_episodes = (count, longest);
        let is_awaited = self.request().is_some_and(|request| request.clips.is_some());
        if count == if is_awaited { MAX_SHORT_EPISODES } else { MAX_SHORT_EPISODES / 10 } {
            let text = format!(
                "{count} episodes in a row were shorter than a clip of {clip_steps} decisions (the longest had {longest}); lower clip_steps, or pass --clip-steps"
            );
            if is_awaited {
                bail!(text);
            }
            diagnostics::warn(Some(&agent.path), text);
        }
        Ok(())
    }

    pub fn store(
        &mut self,
        session: &Session,
        recording: Recording,
        library: &GString,
        recorder: Option<InstanceId>,
    ) -> Result<()> {
        let requested = self.request().and_then(|request| request.library.clone());
        let folder = requested.unwrap_or_else(|| paths::library(&library.to_string()));
        let is_full = !recording.clip.info.is_remainder;
        if !self.writers.contains_key(&folder) {
            self.writers.insert(folder.clone(), ClipWriter::spawn(folder.clone())?);
        }
        let (recordings, job) = (&self.writers[&folder].recordings, (self.next_ticket, recording));
        if session.is_commanded {
            recordings.send(job).ok().context("the clip writer has stopped")?;
        } else if recordings.try_send(job).is_err() {
            // A game is never held up.
            let text = "clips come faster than the disk takes them, so some are dropped";
            diagnostics::warn(None, text.into());
            return Ok(());
        }
        self.tickets.insert(self.next_ticket, (recorder, is_full));
        self.next_ticket += 1;
        if is_full {
            self.finished += 1;
            self.short_episodes = (0, 0);
        }
        Ok(())
    }

    /// Gives the clips that have reached the disk, each with its recorder. With `wait`, all do.
    pub(super) fn collect(&mut self, wait: bool) -> Vec<(InstanceId, Id)> {
        if self.tickets.is_empty() {
            return Vec::new();
        }
        let inboxes: Vec<_> = self
            .writers
            .iter()
            .map(|(folder, writer)| (folder.clone(), writer.stored.clone()))
            .collect();
        if wait {
            self.writers.clear();
        }
        let mut announcements = Vec::new();
        let news =
            inboxes.iter().flat_map(|(folder, inbox)| inbox.try_iter().map(move |it| (folder, it)));
        for (folder, StoredClip { ticket, id, warning }) in news {
            let (recorder, is_full) = self.tickets.remove(&ticket).unwrap_or_default();
            warning.into_iter().for_each(|warning| diagnostics::warn(None, warning));
            match id {
                Ok(id) if is_full => {
                    self.saved.extend(self.request.is_some().then(|| (id, folder.clone())));
                    announcements.extend(recorder.map(|recorder| (recorder, id)));
                }
                Ok(_) => {}
                Err(error) => diagnostics::report_fault(
                    None,
                    &anyhow!(
                        "a clip could not be saved in {}: {}",
                        folder.path().display(),
                        error.root_cause()
                    ),
                ),
            }
        }
        announcements
    }
}

/// The run and its steps, while it learns.
fn learning_steps(session: &Session) -> Option<(u64, u64)> {
    let training = Training::running(session).filter(|training| !training.is_paused())?;
    Some((training.id, training.run.steps()))
}

pub(super) fn usual_steps(decision_period: u32, tick_rate: u32) -> usize {
    match decision_period {
        0 => STEPS_ON_REQUEST,
        period => {
            ((CLIP_SECONDS * tick_rate as f32 / period as f32).round() as usize).clamp(1, MAX_STEPS)
        }
    }
}
