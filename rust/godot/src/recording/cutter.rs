//! Follows one agent, and cuts its play into clips of equal length.

use super::scheduler::{ClipScheduler, usual_steps};
use crate::clips::{Body, ClipBuilder};
use crate::modes::{self, Takes};
use crate::visuals::{Capture, CaptureOptions};
use anyhow::{Result, ensure};
use godot::prelude::*;
use knack_data::clip::{Ending, Id, MAX_STEPS, Source};
use knack_data::library::Recording;
use knack_infer::policy::Behavior;
use knack_play::agent::{Agent, Assignment, Boundary};
use knack_play::arena::arena_of;
use knack_play::diagnostics;
use knack_play::pace::tick_rate;
use knack_play::session::Session;
use knack_play::training_nodes::RecorderConfig;
use std::rc::Rc;

/// A take that ends with its episode is kept from this many steps on, since how it ends may matter.
const SHORTEST_TAKE: usize = 4;
const FRAMES_PER_SECOND: u32 = 30;
/// A clip shows this much of the time after each decision, and leaves out the rest of a long wait.
const LONGEST_STEP_SECONDS: u32 = 2;
/// An episode that never ends counts as a new one after this many clips, so that some of it can be
/// held out.
const CLIPS_PER_EPISODE: usize = 20;

pub struct ClipCutter {
    pub agent: Rc<Agent>,
    /// The `TrajectoryRecorder`, unless a command made this cutter.
    recorder: Option<InstanceId>,
    config: RecorderConfig,
    capture: Option<Capture>,
    builder: Option<ClipBuilder>,
    /// In the clip, and since its last decision.
    ticks: (u32, u32),
    /// Decisions to let pass before the next clip.
    gap: usize,
    /// The episode's name and how many clips have it.
    episode: Option<(Id, usize)>,
    /// Present while the clip is one of several takes of this situation.
    situation: Option<Id>,
}

impl ClipCutter {
    pub fn new(agent: Rc<Agent>, recorder: Option<InstanceId>) -> Self {
        Self {
            agent,
            recorder,
            config: RecorderConfig::of(recorder),
            capture: None,
            builder: None,
            ticks: (0, 0),
            gap: 0,
            episode: None,
            situation: None,
        }
    }

    pub fn is_cutting(&self) -> bool {
        self.builder.is_some()
    }

    pub fn drop_clip(&mut self) {
        self.builder = None;
    }

    /// Call once per tick, after the agents have observed and before any resets or acts.
    pub fn tick(
        &mut self,
        session: &Session,
        boundary: Option<Boundary>,
        scheduler: &mut ClipScheduler,
    ) -> Result<()> {
        if self.builder.is_some() {
            self.continue_clip(session, boundary, scheduler)?;
            // At once: an episode may begin in this tick, and only its start leaves room for a clip as long.
            scheduler.cutting =
                scheduler.cutting.saturating_sub(usize::from(self.builder.is_none()));
        }
        match boundary {
            Some(Boundary::Decision) if self.builder.is_some() => {}
            Some(Boundary::Decision) if modes::current::<Takes>(session).is_some() => {
                let may_begin = scheduler.may_begin(session, &self.agent, &self.config);
                let steps = self
                    .agent
                    .view(|view| view.assignment.map(|it| self.wanted_steps(scheduler, it)));
                self.situation = modes::current::<Takes>(session)
                    .and_then(|mut it| it.cue(&self.agent, may_begin, steps));
                if self.situation.is_some() {
                    self.begin_clip(session, scheduler)?;
                }
            }
            Some(Boundary::Decision) if self.gap > 0 => self.gap -= 1,
            Some(Boundary::Decision) if scheduler.may_begin(session, &self.agent, &self.config) => {
                self.situation = None;
                self.begin_clip(session, scheduler)?
            }
            Some(Boundary::End(_)) => self.episode = None,
            _ => {}
        }
        Ok(())
    }

    fn wanted_steps(&self, scheduler: &ClipScheduler, assignment: &Assignment) -> usize {
        let of_recorder = usize::try_from(self.config.clip_steps).ok().filter(|&steps| steps > 0);
        let usual = || usual_steps(assignment.decision_period, tick_rate());
        scheduler.clip_steps().or(of_recorder).unwrap_or_else(usual)
    }

    fn begin_clip(&mut self, session: &Session, scheduler: &mut ClipScheduler) -> Result<()> {
        let config = RecorderConfig::of(self.recorder);
        let steps = config.clip_steps;
        ensure!(
            (0..=MAX_STEPS as i64).contains(&steps),
            "clip_steps is {steps}; it must be from 0 to {MAX_STEPS}"
        );
        if std::mem::replace(&mut self.config, config) != self.config {
            self.capture = None;
        }
        if !scheduler.wants_footage() {
            self.capture = None;
        } else if self.capture.is_none() {
            self.capture = Some(Capture::new(CaptureOptions {
                arena: self
                    .config
                    .arena
                    .clone()
                    .unwrap_or_else(|| arena_of(&self.agent, &session.roster)),
                agent: self.agent.node.clone(),
                properties: self
                    .config
                    .tracked_properties
                    .as_slice()
                    .iter()
                    .map(GString::to_string)
                    .collect(),
                replay_scene: self.config.replay_scene.clone(),
            })?);
        }
        if let Some(capture) = &mut self.capture {
            capture.begin_clip()?;
            capture.frame(0.0)?;
        }
        self.ticks = (0, 0);
        let body = Body::of(&self.agent);
        self.builder = Some(self.agent.view(|view| ClipBuilder::begin(view, body)));
        self.agent.resample_noise();
        scheduler.note_begun(session, &self.agent, &self.config);
        Ok(())
    }

    fn continue_clip(
        &mut self,
        session: &Session,
        boundary: Option<Boundary>,
        scheduler: &mut ClipScheduler,
    ) -> Result<()> {
        let rate = tick_rate();
        let is_shown = boundary.is_some() || self.ticks.1 < LONGEST_STEP_SECONDS * rate;
        self.ticks = (
            self.ticks.0 + u32::from(is_shown),
            if boundary.is_some() { 0 } else { self.ticks.1.saturating_add(1) },
        );
        let Some(builder) = &mut self.builder else { return Ok(()) };

        // A decision that was due may not have been made.
        let (assignment, is_one_player, length) = self.agent.view(|view| {
            let is_new_step =
                boundary.is_some() && view.length > builder.first_step + builder.steps as u64;
            let assignment = view.assignment.filter(|_| is_new_step);
            (
                view.assignment.cloned(),
                assignment.is_none_or(|assignment| builder.extend(view, assignment)),
                view.length,
            )
        });
        let Some(assignment) = assignment.filter(|_| is_one_player) else {
            self.builder = None;
            return Ok(());
        };
        let (steps, is_manual) = (builder.steps, builder.source == Some(Source::Manual));
        let wanted = self.wanted_steps(scheduler, &assignment);
        let is_last_of_take =
            self.situation.is_some() && matches!(boundary, Some(Boundary::End(_)));
        let is_full = steps >= wanted || (is_last_of_take && steps >= SHORTEST_TAKE);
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
            let recording = self.finish_clip(&assignment, ending, seconds, is_full)?;
            let store = |it| scheduler.store(session, it, &self.config.library, self.recorder);
            recording.map_or(Ok(()), store)?;
        }
        self.builder = None;
        if is_full {
            self.gap = if is_manual { 0 } else { scheduler.gap_after_clip(wanted) };
        } else if length < wanted as u64 {
            scheduler.note_short_episode(&self.agent, length, wanted)?;
        }
        Ok(())
    }

    fn finish_clip(
        &mut self,
        assignment: &Assignment,
        ending: Ending,
        seconds: f32,
        is_full: bool,
    ) -> Result<Option<Recording>> {
        let Some(builder) = self.builder.take().filter(|it| it.steps > 0) else { return Ok(None) };
        let known = self.episode.filter(|(_, clips)| *clips < CLIPS_PER_EPISODE);
        let (episode, clips) = known.unwrap_or_else(|| (builder.fingerprint(), 0));
        self.episode = Some((episode, clips + 1));

        let episode = self.situation.unwrap_or(episode);
        let name = assignment.config.behavior.to_string();
        let behavior = Behavior {
            name,
            spaces: self.agent.spaces()?,
            decision_period: assignment.decision_period,
            tick_rate: tick_rate(),
        };
        let clip = builder.finish(behavior, episode, ending, seconds);
        let mut recording =
            Recording { clip, stage: None, budget_bytes: (self.config.max_megabytes * 1e6) as u64 };
        recording.clip.info.is_remainder = !is_full;
        if let Some(capture) = self.capture.as_mut().filter(|_| is_full) {
            let footage = capture.finish_clip()?;
            (recording.stage, recording.clip.tracks) = (Some(footage.stage), footage.tracks);
            capture
                .take_warnings()
                .into_iter()
                .for_each(|warning| diagnostics::warn(Some(&self.agent.path), warning));
        }
        Ok(Some(recording))
    }
}
