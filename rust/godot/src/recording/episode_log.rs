//! Keeps whole episodes in memory, with what a person would have seen, for the audit and for `eval`.

use super::census;
use crate::clips::{Body, ClipBuilder};
use crate::modes::Evaluation;
use crate::visuals::{Capture, CaptureOptions};
use knack_data::audit::{Attempt, AuditPlay, Census, Script, stillest_action};
use knack_data::clip::{Ending, MAX_STEPS};
use knack_infer::policy::Behavior;
use knack_play::agent::{Agent, Boundary};
use knack_play::arena::arena_of;
use knack_play::pace::tick_rate;
use knack_play::session::{Session, Step};
use std::collections::BTreeMap;
use std::sync::Arc;

const FRAMES_PER_SECOND: u32 = 15;
const LONGEST_FILM_SECONDS: u32 = 30;
const MAX_CAMERAS: usize = 16;

pub struct LoggedEpisode {
    pub attempt: Attempt,
    /// Present if it was filmed.
    pub stage: Option<Arc<Vec<u8>>>,
}

struct OpenEpisode {
    builder: ClipBuilder,
    behavior: Behavior,
    start: Option<u64>,
    ticks: u32,
    is_filmed: bool,
    /// Its film then ends with the frames so far.
    has_left: bool,
}

#[derive(Default)]
pub struct EpisodeLog {
    play: Option<AuditPlay>,
    has_pictures: bool,
    /// By agent, as are the cameras. A camera that failed is `None`.
    open: BTreeMap<u64, OpenEpisode>,
    cameras: BTreeMap<u64, Option<Capture>>,
    pub episodes: Vec<LoggedEpisode>,
    /// If they are wanted: by agent, with its behaviour.
    pub censuses: Option<BTreeMap<u64, (String, Census)>>,
    /// In place of [`LONGEST_FILM_SECONDS`].
    pub film_seconds: Option<u32>,
}

impl EpisodeLog {
    pub fn new(has_pictures: bool) -> Self {
        Self { has_pictures, ..Self::default() }
    }

    /// Episodes that start from now on are of `play`. Those under way are kept as they are.
    pub fn set_play(&mut self, play: Option<AuditPlay>) {
        for (agent, open) in std::mem::take(&mut self.open) {
            self.close(agent, open, Ending::Continues);
        }
        self.play = play;
    }

    /// Doing nothing, as far as the episodes so far tell what that is.
    pub fn idling(&self, behavior: &Behavior) -> Script {
        let attempts = self.episodes.iter().map(|logged| &logged.attempt);
        let own = attempts.filter(|attempt| attempt.clip.info.behavior.name == behavior.name);
        Script::Idle(stillest_action(&behavior.spaces.action, &own.collect::<Vec<_>>()))
    }

    pub(super) fn tick(&mut self, session: &Session, step: &Step) {
        let (active, rate) = (step.active, tick_rate());
        self.cameras
            .retain(|id, _| self.open.contains_key(id) || active.iter().any(|it| it.id == *id));
        for agent in active.iter().filter(|agent| !agent.is_gone()) {
            let boundary = step.boundary(agent);
            self.follow(session, agent, boundary, rate);
            if let Some(Boundary::Decision) = boundary
                && agent.view(|view| view.length == 0)
            {
                self.open(session, agent);
            }
        }
    }

    /// An agent that leaves the tree ends its episode between two ticks.
    pub(super) fn note_departure(&mut self, session: &Session, agent: &Agent) {
        let cut_short = Boundary::End(Ending::Truncated);
        if let Some(open) = self.open.get_mut(&agent.id) {
            open.has_left = true;
            self.follow(
                session,
                agent,
                agent.boundary(false, u64::MAX).or(Some(cut_short)),
                tick_rate(),
            );
        }
        // Its successor in a fresh arena has the same id.
        self.cameras.remove(&agent.id);
    }

    pub(super) fn open(&mut self, session: &Session, agent: &Agent) {
        let (Some(play), Ok(behavior)) = (self.play, agent.behavior()) else { return };
        let config = agent.config();
        if !session
            .mode_as::<Evaluation>()
            .map_or(config.follows_command(), |it| it.may_evaluate(&config))
        {
            return;
        }
        if let Some(censuses) = self.censuses.as_mut().filter(|_| play != AuditPlay::Exploring) {
            let (_, census) = censuses
                .entry(agent.id)
                .or_insert_with(|| (behavior.name.clone(), Census::default()));
            census::add_start(census, &arena_of(agent, &session.roster));
        }
        let wants_film = self.has_pictures && play != AuditPlay::Exploring;
        if wants_film && !self.cameras.contains_key(&agent.id) && self.cameras.len() < MAX_CAMERAS {
            let camera = Capture::new(CaptureOptions {
                arena: arena_of(agent, &session.roster),
                agent: agent.node.clone(),
                properties: Vec::new(),
                replay_scene: None,
            });
            self.cameras.insert(agent.id, camera.ok());
        }
        let camera =
            self.cameras.get_mut(&agent.id).and_then(Option::as_mut).filter(|_| wants_film);
        let is_filmed =
            camera.is_some_and(|it| it.begin_clip().and_then(|()| it.frame(0.0)).is_ok());
        let (builder, start) =
            agent.view(|view| (ClipBuilder::begin(view, Body::default()), view.start));
        self.open.insert(
            agent.id,
            OpenEpisode { builder, behavior, start, ticks: 0, is_filmed, has_left: false },
        );
    }

    fn follow(&mut self, session: &Session, agent: &Agent, boundary: Option<Boundary>, rate: u32) {
        let Some(open) = self.open.get_mut(&agent.id) else { return };
        let is_shown = open.ticks < self.film_seconds.unwrap_or(LONGEST_FILM_SECONDS) * rate;
        open.ticks += u32::from(is_shown);
        let is_last = matches!(boundary, Some(Boundary::End(_)));
        if open.is_filmed
            && !open.has_left
            && is_shown
            && (is_last || open.ticks.is_multiple_of(rate.div_ceil(FRAMES_PER_SECOND)))
            && let Some(Some(camera)) = self.cameras.get_mut(&agent.id)
        {
            open.is_filmed = camera.frame(open.ticks as f32 / rate as f32).is_ok();
        }
        let Some(boundary) = boundary else { return };
        let is_wanted = self.play == Some(AuditPlay::Exploring)
            || session.mode_as::<Evaluation>().is_some_and(|it| it.counts_episode_of(agent.id));
        let (success, violations) = agent.view(|view| {
            if let Some(assignment) =
                view.assignment.filter(|_| view.length > open.builder.steps as u64)
            {
                open.builder.extend(view, assignment);
            }
            let violations = is_last.then(|| view.violations.clone());
            (view.has_succeeded, violations)
        });
        let ending = match boundary {
            _ if !is_wanted => None,
            Boundary::End(ending) => Some(ending),
            Boundary::Decision if open.builder.steps >= MAX_STEPS => Some(Ending::Continues),
            Boundary::Decision => return,
        };
        if let Some((open, ending)) = self.open.remove(&agent.id).zip(ending)
            && let Some(LoggedEpisode { attempt, .. }) = self.close(agent.id, open, ending)
        {
            attempt.episode.success = success;
            attempt.episode.violations = violations.unwrap_or_default();
        }
    }

    fn close(
        &mut self,
        agent: u64,
        open: OpenEpisode,
        ending: Ending,
    ) -> Option<&mut LoggedEpisode> {
        let play = self.play.filter(|_| open.builder.steps > 0)?;
        let (episode, seconds) =
            (open.builder.fingerprint(), open.ticks as f32 / tick_rate() as f32);
        let mut clip = open.builder.finish(open.behavior, episode, ending, seconds);
        let camera = self.cameras.get_mut(&agent).and_then(Option::as_mut);
        let footage = camera.filter(|_| open.is_filmed).and_then(|it| it.finish_clip().ok());
        let stage = footage.map(|footage| {
            clip.tracks = footage.tracks;
            footage.stage
        });
        self.episodes.push(LoggedEpisode { attempt: Attempt::new(play, open.start, clip), stage });
        self.episodes.last_mut()
    }
}
