//! What all tapes share: when a clip may begin, and the way to the libraries.

use super::Terms;
use crate::agent::Agent;
use crate::{command, director, paths};
use anyhow::{Context, Result, bail};
use godot::prelude::*;
use knack_data::clip::Id;
use knack_data::library::{LibraryFolder, Recording};
use knack_infer::random::{Rng, generator};
use knack_run::threads::{ClipWriter, StoredClip};
use rand::RngExt;
use std::collections::HashMap;

/// After this many episodes in a row that are shorter than a clip, it is time to say so.
const MAX_SHORT_EPISODES: u32 = 200;

/// What a command wants recorded. It wins over the scene's recorders, and stands in for missing ones.
#[derive(Clone)]
pub struct Order {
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

impl Order {
    pub(super) fn covers(&self, agent: &Agent) -> bool {
        self.behavior.as_ref().is_none_or(|behavior| agent.wiring().behavior == behavior.as_str())
    }
}

#[derive(Default)]
pub struct Desk {
    pub(super) order: Option<(Order, Rng)>,
    /// Of the order: clips handed to a writer, and those that are on disk.
    finished: usize,
    pub(super) saved: Vec<(Id, LibraryFolder)>,
    /// Clips that tapes are cutting now.
    pub(super) cutting: usize,
    /// By library and behaviour: the run, and its steps when a clip last began.
    last_training_clips: HashMap<[GString; 2], (u64, u64)>,
    /// How many in a row, and the longest of them.
    short_episodes: (u32, u64),
    writers: HashMap<LibraryFolder, ClipWriter>,
    next_ticket: u64,
    /// The recorder of each clip that is being written, and whether it fills the order.
    tickets: HashMap<u64, (Option<InstanceId>, bool)>,
}

impl Desk {
    pub(super) fn take_order(&mut self, order: Option<Order>) {
        self.order =
            order.map(|order| (order.clone(), generator(order.seed, "gaps between clips")));
        (self.finished, self.short_episodes) = (0, (0, 0));
        self.saved.clear();
        self.tickets.values_mut().for_each(|(_, fills_order)| *fills_order = false);
    }

    fn order(&self) -> Option<&Order> {
        self.order.as_ref().map(|(order, _)| order)
    }

    pub(super) fn is_cut_in_full(&self) -> bool {
        self.order().and_then(|order| order.clips).is_some_and(|wanted| self.finished >= wanted)
    }

    pub fn wants_footage(&self) -> bool {
        self.order().is_none_or(|order| order.has_footage)
    }

    pub fn clip_steps(&self) -> Option<usize> {
        self.order()?.clip_steps
    }

    pub(super) fn may_begin(&self, agent: &Agent, terms: &Terms) -> bool {
        if self.order().is_some_and(|order| !order.covers(agent)) {
            return false;
        }
        if let Some(wanted) = self.order().and_then(|order| order.clips) {
            return self.finished + self.cutting < wanted;
        }
        let Some((run, steps)) = learning_steps() else { return true };
        let wiring = agent.wiring();
        let is_due = |&(last_run, last): &(u64, u64)| {
            run != last_run || steps >= last + terms.steps_between_clips
        };
        !wiring.follows_command()
            || self.last_training_clips.get(&self.series(wiring.behavior, terms)).is_none_or(is_due)
    }

    pub(super) fn note_begun(&mut self, agent: &Agent, terms: &Terms) {
        self.cutting += 1;
        if let Some(now) = learning_steps().filter(|_| !agent.is_gone()) {
            self.last_training_clips.insert(self.series(agent.wiring().behavior, terms), now);
        }
    }

    /// Clips that share one gap in training. With one gap for all, the first tape would take each turn.
    fn series(&self, behavior: GString, terms: &Terms) -> [GString; 2] {
        let is_ordered = self.order().is_some_and(|order| order.library.is_some());
        [if is_ordered { GString::new() } else { terms.library.clone() }, behavior]
    }

    /// Gaps spread a command's clips over whole episodes.
    pub fn gap_after_clip(&mut self, clip_steps: usize) -> usize {
        self.order.as_mut().map_or(0, |(_, rng)| rng.random_range(0..=2 * clip_steps))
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
        let is_awaited = self.order().is_some_and(|order| order.clips.is_some());
        if count == if is_awaited { MAX_SHORT_EPISODES } else { MAX_SHORT_EPISODES / 10 } {
            let text = format!(
                "{count} episodes in a row were shorter than a clip of {clip_steps} decisions (the longest had {longest}); lower clip_steps, or pass --clip-steps"
            );
            if is_awaited {
                bail!(text);
            }
            self.warn(agent, text);
        }
        Ok(())
    }

    pub fn warn(&self, agent: &Agent, text: String) {
        director::with(|director| director.warn(Some(&agent.path), text));
    }

    pub fn store(
        &mut self,
        recording: Recording,
        library: &GString,
        recorder: Option<InstanceId>,
    ) -> Result<()> {
        let ordered = self.order().and_then(|order| order.library.clone());
        let folder = ordered.unwrap_or_else(|| paths::library(&library.to_string()));
        let is_full = !recording.clip.info.is_remainder;
        if !self.writers.contains_key(&folder) {
            self.writers.insert(folder.clone(), ClipWriter::spawn(folder.clone())?);
        }
        let (recordings, job) = (&self.writers[&folder].recordings, (self.next_ticket, recording));
        if command::is_given() {
            recordings.send(job).ok().context("the clip writer has stopped")?;
        } else if recordings.try_send(job).is_err() {
            // A game is never held up.
            director::with(|director| {
                director.warn(
                    None,
                    "clips come faster than the disk takes them, so some are dropped".into(),
                )
            });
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
            director::with(|director| {
                warning.into_iter().for_each(|warning| director.warn(None, warning));
                match id {
                    Ok(id) if is_full => {
                        self.saved.extend(self.order.is_some().then(|| (id, folder.clone())));
                        announcements.extend(recorder.map(|recorder| (recorder, id)));
                    }
                    Ok(_) => {}
                    Err(error) => director.report_fault(
                        None,
                        &anyhow::anyhow!(
                            "a clip could not be saved in {}: {}",
                            folder.path().display(),
                            error.root_cause()
                        ),
                    ),
                }
            });
        }
        announcements
    }
}

/// The run and its steps, while it learns.
fn learning_steps() -> Option<(u64, u64)> {
    director::with(|director| {
        Some((
            director.runs_started(),
            director.training().filter(|training| !training.is_paused)?.run.steps(),
        ))
    })
}
