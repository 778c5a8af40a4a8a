//! Keeps whole episodes in memory, with what a person would have seen, for the audit.

use super::arena::arena_of;
use super::cut::Cut;
use crate::agent::{Agent, Boundary};
use crate::pace::tick_rate;
use crate::visuals::{Capture, CaptureOptions};
use knack_data::audit::{Attempt, AuditPlay};
use knack_data::clip::{Ending, MAX_STEPS};
use knack_infer::policy::Behavior;
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

const FRAMES_PER_SECOND: u32 = 15;
const LONGEST_FILM_SECONDS: u32 = 30;
const MAX_CAMERAS: usize = 16;

pub struct Entry {
    pub attempt: Attempt,
    /// Present if it was filmed.
    pub stage: Option<Arc<Vec<u8>>>,
}

struct Page {
    cut: Cut,
    behavior: Behavior,
    start: Option<u64>,
    ticks: u32,
    is_filmed: bool,
}

#[derive(Default)]
pub struct Journal {
    play: Option<AuditPlay>,
    has_pictures: bool,
    /// By agent, as are the cameras. A camera that failed is `None`.
    pages: BTreeMap<u64, Page>,
    cameras: BTreeMap<u64, Option<Capture>>,
    pub entries: Vec<Entry>,
}

impl Journal {
    pub fn new(has_pictures: bool) -> Self {
        Self { has_pictures, ..Self::default() }
    }

    /// Episodes that start from now on are of `play`. Those under way are kept as they are.
    pub fn turn_to(&mut self, play: Option<AuditPlay>) {
        for (agent, page) in std::mem::take(&mut self.pages) {
            self.close(agent, page, Ending::Continues);
        }
        self.play = play;
    }

    pub(super) fn tick(&mut self, active: &[Rc<Agent>], due: &HashSet<u64>, now: u64) {
        let rate = tick_rate();
        self.cameras
            .retain(|id, _| self.pages.contains_key(id) || active.iter().any(|it| it.id == *id));
        for agent in active.iter().filter(|agent| !agent.is_gone()) {
            let boundary = agent.boundary(due.contains(&agent.id), now);
            self.follow(agent, boundary, rate);
            if let Some(Boundary::Decision) = boundary
                && agent.moment(|moment| moment.length == 0)
            {
                self.open(agent);
            }
        }
    }

    /// An agent that leaves the tree ends its episode between two ticks.
    pub(super) fn note_departure(&mut self, agent: &Agent) {
        let cut_short = Boundary::End(Ending::Truncated);
        if let Some(page) = self.pages.get_mut(&agent.id) {
            page.is_filmed = false;
            self.follow(agent, agent.boundary(false, u64::MAX).or(Some(cut_short)), tick_rate());
        }
    }

    pub(super) fn open(&mut self, agent: &Agent) {
        let (Some(play), Ok(behavior)) = (self.play, agent.behavior()) else { return };
        if !agent.wiring().follows_command() {
            return;
        }
        let wants_film = self.has_pictures && play != AuditPlay::Exploring;
        if wants_film && !self.cameras.contains_key(&agent.id) && self.cameras.len() < MAX_CAMERAS {
            let camera = Capture::new(CaptureOptions {
                arena: arena_of(agent),
                agent: agent.node.clone().upcast(),
                properties: Vec::new(),
                replay_scene: None,
            });
            self.cameras.insert(agent.id, camera.ok());
        }
        let camera =
            self.cameras.get_mut(&agent.id).and_then(Option::as_mut).filter(|_| wants_film);
        let is_filmed =
            camera.is_some_and(|it| it.begin_clip().and_then(|()| it.frame(0.0)).is_ok());
        let (cut, start) = agent.moment(|moment| (Cut::begin(moment), moment.start));
        self.pages.insert(agent.id, Page { cut, behavior, start, ticks: 0, is_filmed });
    }

    fn follow(&mut self, agent: &Agent, boundary: Option<Boundary>, rate: u32) {
        let Some(page) = self.pages.get_mut(&agent.id) else { return };
        let is_shown = page.ticks < LONGEST_FILM_SECONDS * rate;
        page.ticks += u32::from(is_shown);
        let is_last = matches!(boundary, Some(Boundary::End(_)));
        if page.is_filmed
            && is_shown
            && (is_last || page.ticks.is_multiple_of(rate.div_ceil(FRAMES_PER_SECOND)))
            && let Some(Some(camera)) = self.cameras.get_mut(&agent.id)
        {
            page.is_filmed = camera.frame(page.ticks as f32 / rate as f32).is_ok();
        }
        let Some(boundary) = boundary else { return };
        let (is_wanted, success, violations) = agent.moment(|moment| {
            if let Some(seat) = moment.seat.filter(|_| moment.length > page.cut.steps as u64) {
                page.cut.extend(moment, seat);
            }
            let violations = is_last.then(|| moment.violations.clone());
            (
                moment.is_counted || self.play == Some(AuditPlay::Exploring),
                moment.has_succeeded,
                violations,
            )
        });
        let ending = match boundary {
            _ if !is_wanted => None,
            Boundary::End(ending) => Some(ending),
            Boundary::Decision if page.cut.steps >= MAX_STEPS => Some(Ending::Continues),
            Boundary::Decision => return,
        };
        if let Some((page, ending)) = self.pages.remove(&agent.id).zip(ending)
            && let Some(Entry { attempt, .. }) = self.close(agent.id, page, ending)
        {
            attempt.episode.success = success;
            attempt.episode.violations = violations.unwrap_or_default();
        }
    }

    fn close(&mut self, agent: u64, page: Page, ending: Ending) -> Option<&mut Entry> {
        let play = self.play.filter(|_| page.cut.steps > 0)?;
        let (episode, seconds) = (page.cut.fingerprint(), page.ticks as f32 / tick_rate() as f32);
        let mut clip = page.cut.finish(page.behavior, episode, ending, seconds);
        let camera = self.cameras.get_mut(&agent).and_then(Option::as_mut);
        let footage = camera.filter(|_| page.is_filmed).and_then(|it| it.finish_clip().ok());
        let stage = footage.map(|footage| {
            clip.tracks = footage.tracks;
            footage.stage
        });
        self.entries.push(Entry { attempt: Attempt::new(play, page.start, clip), stage });
        self.entries.last_mut()
    }
}
