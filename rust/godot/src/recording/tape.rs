//! Follows one agent, and cuts its play into clips of equal length.

use super::arena::arena_of;
use super::cut::Cut;
use super::{Desk, Terms};
use crate::agent::{Agent, Boundary};
use crate::director::Seat;
use crate::pace::tick_rate;
use crate::visuals::{Capture, CaptureOptions};
use anyhow::{Result, ensure};
use godot::prelude::*;
use knack_data::clip::{Ending, Id, MAX_STEPS, Source};
use knack_data::library::Recording;
use knack_infer::policy::Behavior;
use std::rc::Rc;

const CLIP_SECONDS: f32 = 2.0;
const STEPS_ON_REQUEST: usize = 8;
const FRAMES_PER_SECOND: u32 = 30;
/// A clip shows this much of the time after each decision, and leaves out the rest of a long wait.
const LONGEST_STEP_SECONDS: u32 = 2;
/// An episode that never ends counts as a new one after this many clips, so that some of it can be
/// held out.
const CLIPS_PER_EPISODE: usize = 20;

pub struct Tape {
    pub agent: Rc<Agent>,
    /// The `TrajectoryRecorder`, unless a command made this tape.
    recorder: Option<InstanceId>,
    terms: Terms,
    capture: Option<Capture>,
    cut: Option<Cut>,
    /// In the clip, and since its last decision.
    ticks: (u32, u32),
    /// Decisions to let pass before the next clip.
    gap: usize,
    /// The episode's name and how many clips have it.
    episode: Option<(Id, usize)>,
}

impl Tape {
    pub fn new(agent: Rc<Agent>, recorder: Option<InstanceId>) -> Self {
        Self {
            agent,
            recorder,
            terms: super::terms_of(recorder),
            capture: None,
            cut: None,
            ticks: (0, 0),
            gap: 0,
            episode: None,
        }
    }

    pub fn is_cutting(&self) -> bool {
        self.cut.is_some()
    }

    pub fn drop_clip(&mut self) {
        self.cut = None;
    }

    /// Call once per tick, after the agents have observed and before any resets or acts.
    /// `terms` is asked for only when a clip may begin.
    pub fn tick(
        &mut self,
        boundary: Option<Boundary>,
        desk: &mut Desk,
        terms: impl FnOnce() -> Terms,
    ) -> Result<()> {
        if self.cut.is_some() {
            self.continue_clip(boundary, desk)?;
            // At once: an episode may begin in this tick, and only its start leaves room for a clip as long.
            desk.cutting = desk.cutting.saturating_sub(usize::from(self.cut.is_none()));
        }
        match boundary {
            Some(Boundary::Decision) if self.cut.is_some() => {}
            Some(Boundary::Decision) if self.gap > 0 => self.gap -= 1,
            Some(Boundary::Decision) if desk.may_begin(&self.agent, &self.terms) => {
                self.begin_clip(terms(), desk)?
            }
            Some(Boundary::End(_)) => self.episode = None,
            _ => {}
        }
        Ok(())
    }

    /// For an episode that begins in the tick in which the last one ended.
    pub fn restart(&mut self, desk: &mut Desk) -> Result<()> {
        let recorder = self.recorder;
        self.tick(Some(Boundary::Decision), desk, || super::terms_of(recorder))
    }

    fn begin_clip(&mut self, terms: Terms, desk: &mut Desk) -> Result<()> {
        let steps = terms.clip_steps;
        ensure!(
            (0..=MAX_STEPS as i64).contains(&steps),
            "clip_steps is {steps}; it must be from 0 to {MAX_STEPS}"
        );
        if std::mem::replace(&mut self.terms, terms) != self.terms {
            self.capture = None;
        }
        if !desk.wants_footage() {
            self.capture = None;
        } else if self.capture.is_none() {
            self.capture = Some(Capture::new(CaptureOptions {
                arena: self.terms.arena.clone().unwrap_or_else(|| arena_of(&self.agent)),
                agent: self.agent.node.clone().upcast(),
                properties: self
                    .terms
                    .tracked_properties
                    .as_slice()
                    .iter()
                    .map(GString::to_string)
                    .collect(),
                replay_scene: self.terms.replay_scene.clone(),
            })?);
        }
        if let Some(capture) = &mut self.capture {
            capture.begin_clip()?;
            capture.frame(0.0)?;
        }
        self.ticks = (0, 0);
        self.cut = Some(self.agent.moment(Cut::begin));
        self.agent.change_manner();
        desk.note_begun(&self.agent, &self.terms);
        Ok(())
    }

    fn continue_clip(&mut self, boundary: Option<Boundary>, desk: &mut Desk) -> Result<()> {
        let rate = tick_rate();
        let is_shown = boundary.is_some() || self.ticks.1 < LONGEST_STEP_SECONDS * rate;
        self.ticks = (
            self.ticks.0 + u32::from(is_shown),
            if boundary.is_some() { 0 } else { self.ticks.1.saturating_add(1) },
        );
        let Some(cut) = &mut self.cut else { return Ok(()) };

        // A decision that was due may not have been made.
        let (seat, is_one_player, length) = self.agent.moment(|moment| {
            let is_new_step =
                boundary.is_some() && moment.length > cut.first_step + cut.steps as u64;
            let seat = moment.seat.filter(|_| is_new_step);
            (moment.seat.cloned(), seat.is_none_or(|seat| cut.extend(moment, seat)), moment.length)
        });
        let Some(seat) = seat.filter(|_| is_one_player) else {
            self.cut = None;
            return Ok(());
        };
        let wanted = desk.clip_steps().unwrap_or_else(|| steps_for(&self.terms, &seat, rate));
        let (is_full, is_manual) = (cut.steps >= wanted, cut.source == Some(Source::Manual));
        let seconds = self.ticks.0 as f32 / rate as f32;
        let is_frame_due =
            is_shown && self.ticks.0.is_multiple_of(rate.div_ceil(FRAMES_PER_SECOND));
        if let Some(capture) = self.capture.as_mut().filter(|_| is_full || is_frame_due) {
            capture.frame(seconds)?;
        }

        let ending = match boundary {
            Some(Boundary::End(ending)) => ending,
            _ if is_full => Ending::Continues,
            _ => return Ok(()),
        };
        if is_full || is_manual {
            self.save(&seat, ending, seconds, is_full, desk)?;
        }
        self.cut = None;
        if is_full {
            self.gap = if is_manual { 0 } else { desk.gap_after_clip(wanted) };
        } else if length < wanted as u64 {
            desk.note_short_episode(&self.agent, length, wanted)?;
        }
        Ok(())
    }

    fn save(
        &mut self,
        seat: &Seat,
        ending: Ending,
        seconds: f32,
        is_full: bool,
        desk: &mut Desk,
    ) -> Result<()> {
        let Some(cut) = self.cut.take().filter(|cut| cut.steps > 0) else { return Ok(()) };
        let known = self.episode.filter(|(_, clips)| *clips < CLIPS_PER_EPISODE);
        let (episode, clips) = known.unwrap_or_else(|| (cut.fingerprint(), 0));
        self.episode = Some((episode, clips + 1));

        let name = seat.wiring.behavior.to_string();
        let behavior = Behavior {
            name,
            spaces: self.agent.spaces()?,
            decision_period: seat.decision_period,
            tick_rate: tick_rate(),
        };
        let clip = cut.finish(behavior, episode, ending, seconds);
        let mut recording =
            Recording { clip, stage: None, budget_bytes: (self.terms.max_megabytes * 1e6) as u64 };
        recording.clip.info.is_remainder = !is_full;
        if let Some(capture) = self.capture.as_mut().filter(|_| is_full) {
            let footage = capture.finish_clip()?;
            (recording.stage, recording.clip.tracks) = (Some(footage.stage), footage.tracks);
            capture.take_warnings().into_iter().for_each(|warning| desk.warn(&self.agent, warning));
        }
        desk.store(recording, &self.terms.library, self.recorder)
    }
}

fn steps_for(terms: &Terms, seat: &Seat, tick_rate: u32) -> usize {
    match (terms.clip_steps, seat.decision_period) {
        (0, 0) => STEPS_ON_REQUEST,
        (0, period) => {
            ((CLIP_SECONDS * tick_rate as f32 / period as f32).round() as usize).clamp(1, MAX_STEPS)
        }
        (steps, _) => steps as usize,
    }
}
