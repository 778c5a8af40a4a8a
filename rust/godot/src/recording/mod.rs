//! Records agents into libraries: through `TrajectoryRecorder` nodes, or on a command's order.

mod arena;
mod cut;
mod desk;
mod journal;
mod node;
mod tape;

pub use arena::nearest_agent;
pub use desk::Order;
pub use journal::{Entry, Journal};

use crate::agent::Agent;
use crate::director;
use desk::Desk;
use godot::prelude::*;
use knack_data::clip::Id;
use knack_data::library::LibraryFolder;
use node::TrajectoryRecorder;
use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;
use tape::Tape;

thread_local! {
    static ARRIVALS: RefCell<Vec<InstanceId>> = const { RefCell::new(Vec::new()) };
    /// Taken out while it is in use, since a capture reads scripts' properties.
    static STUDIO: RefCell<Studio> = RefCell::default();
    /// While there is one, no recorder records: the audit's play is of no use to a library.
    static JOURNAL: RefCell<Option<Journal>> = const { RefCell::new(None) };
}

/// A recorder's properties as a clip begins.
#[derive(PartialEq)]
struct Terms {
    arena: Option<Gd<Node>>,
    library: GString,
    clip_steps: i64,
    steps_between_clips: u64,
    max_megabytes: f64,
    tracked_properties: PackedStringArray,
    replay_scene: Option<Gd<PackedScene>>,
}

struct Recorder {
    id: InstanceId,
    tape: Option<Tape>,
    has_failed: bool,
}

#[derive(Default)]
struct Studio {
    recorders: Vec<Recorder>,
    /// By agent: the tapes for an order that no recorder serves.
    stand_ins: BTreeMap<u64, Tape>,
    desk: Desk,
}

fn enrol(recorder: InstanceId) {
    ARRIVALS.with_borrow_mut(|arrivals| arrivals.push(recorder));
}

/// Replaces the order. Clips that are being cut are dropped.
pub fn order(order: Option<Order>) {
    STUDIO.with_borrow_mut(|studio| {
        studio.tapes().for_each(Tape::drop_clip);
        studio.desk.take_order(order);
    });
}

/// The clips of the order that are on disk, in the order of their cutting, and the library of each.
pub fn saved() -> (Vec<Id>, Vec<LibraryFolder>) {
    STUDIO.with_borrow(|studio| studio.desk.saved.iter().cloned().unzip())
}

/// The library of the scene's first recorder, or the default one.
pub fn scene_library() -> LibraryFolder {
    let mut recorders: Vec<_> =
        STUDIO.with_borrow(|studio| studio.recorders.iter().map(|recorder| recorder.id).collect());
    recorders.extend(ARRIVALS.with_borrow(Vec::clone));
    let first = recorders.into_iter().find(|id| id.lookup_validity());
    crate::paths::library(&terms_of(first).library.to_string())
}

fn terms_of(recorder: Option<InstanceId>) -> Terms {
    let node = recorder.and_then(|id| Gd::<TrajectoryRecorder>::try_from_instance_id(id).ok());
    node.map(|node| node.bind().terms()).unwrap_or_default()
}

pub fn saved_count() -> usize {
    STUDIO.with_borrow(|studio| studio.desk.saved.len())
}

pub fn keep_journal(journal: Journal) {
    JOURNAL.set(Some(journal));
}

/// No recorder records from now on.
pub fn switch_off() {
    keep_journal(Journal::new(false));
}

/// `None` with no journal. It is taken out meanwhile, as the studio is.
pub fn with_journal<T>(use_journal: impl FnOnce(&mut Journal) -> T) -> Option<T> {
    let mut journal = JOURNAL.take()?;
    let result = use_journal(&mut journal);
    JOURNAL.set(Some(journal));
    Some(result)
}

pub fn note_departure(agent: &Agent) {
    with_journal(|journal| journal.note_departure(agent));
}

/// An agent whose episode ended in this tick is about to make the first decision of the next.
pub fn note_restart(agent: &Agent) {
    if with_journal(|journal| journal.open(agent)).is_some() {
        return;
    }
    let mut studio = STUDIO.take();
    let Studio { recorders, stand_ins, desk } = &mut studio;
    let tapes = recorders.iter_mut().filter_map(|recorder| recorder.tape.as_mut());
    for tape in tapes.chain(stand_ins.get_mut(&agent.id)).filter(|it| it.agent.id == agent.id) {
        agent.attempt(|_| tape.restart(desk));
    }
    STUDIO.set(studio);
}

/// The stage of a tick between observing and resetting. `due` are those of `active` that decide.
pub fn tick(active: &[Rc<Agent>], due: &[&Rc<Agent>], now: u64) {
    let due = || due.iter().map(|agent| agent.id).collect();
    if with_journal(|journal| journal.tick(active, &due(), now)).is_some() {
        return;
    }
    let is_idle =
        STUDIO.with_borrow(|studio| studio.recorders.is_empty() && studio.desk.order.is_none());
    if is_idle && ARRIVALS.with_borrow(Vec::is_empty) {
        return;
    }
    let mut studio = STUDIO.take();
    studio.tick(active, &due(), now);
    STUDIO.set(studio);
}

/// Tells recorders of the clips that have reached the disk.
pub fn announce() {
    // A filled order is waited for, so that a run goes on at the same tick every time.
    let saved = STUDIO.with_borrow_mut(|studio| studio.desk.collect(studio.desk.is_cut_in_full()));
    for (recorder, id) in saved {
        if let Ok(mut recorder) = Gd::<Object>::try_from_instance_id(recorder) {
            recorder.emit_signal("clip_saved", &[id.to_string().to_variant()]);
        }
    }
}

/// Waits until every clip is on disk.
pub fn flush() {
    STUDIO.with_borrow_mut(|studio| studio.desk.collect(true));
}

pub fn shut_down() {
    STUDIO.take();
    JOURNAL.take();
}

impl Studio {
    fn tapes(&mut self) -> impl Iterator<Item = &mut Tape> {
        self.recorders
            .iter_mut()
            .filter_map(|recorder| recorder.tape.as_mut())
            .chain(self.stand_ins.values_mut())
    }

    fn tick(&mut self, active: &[Rc<Agent>], due: &HashSet<u64>, now: u64) {
        for id in ARRIVALS.take() {
            self.recorders.retain(|recorder| recorder.id != id);
            self.recorders.push(Recorder { id, tape: None, has_failed: false });
        }
        self.recorders.retain(|recorder| {
            Gd::<Node>::try_from_instance_id(recorder.id).is_ok_and(|node| node.is_inside_tree())
        });
        self.stand_ins.retain(|_, tape| !tape.agent.is_gone());
        self.desk.cutting = self.tapes().filter(|tape| tape.is_cutting()).count();

        let mut followed = Vec::new();
        for recorder in self.recorders.iter_mut().filter(|recorder| !recorder.has_failed) {
            let Ok(node) = Gd::<TrajectoryRecorder>::try_from_instance_id(recorder.id) else {
                continue;
            };
            if let Err(error) = recorder.tick(&node, &mut self.desk, due, now) {
                (recorder.has_failed, recorder.tape) = (true, None);
                let path =
                    node.is_instance_valid().then(|| node.upcast::<Node>().get_path().to_string());
                director::with(|director| director.report_fault(path.as_deref(), &error));
            }
            followed.extend(recorder.tape.as_ref().map(|tape| tape.agent.clone()));
        }

        let Some((order, _)) = &self.desk.order else { return };
        if followed.iter().any(|agent| !agent.is_gone() && order.covers(agent)) {
            return self.stand_ins.clear();
        }
        for agent in active.iter().take(order.agents) {
            let tape =
                self.stand_ins.entry(agent.id).or_insert_with(|| Tape::new(agent.clone(), None));
            agent.attempt(|agent| {
                tape.tick(
                    agent.boundary(due.contains(&agent.id), now),
                    &mut self.desk,
                    Terms::default,
                )
            });
        }
    }
}

impl Recorder {
    fn tick(
        &mut self,
        node: &Gd<TrajectoryRecorder>,
        desk: &mut Desk,
        due: &HashSet<u64>,
        now: u64,
    ) -> anyhow::Result<()> {
        let (is_recording, named, is_named) = {
            let recorder = node.bind();
            (recorder.is_recording(), recorder.get_agent(), recorder.names_its_agent())
        };
        let current = self.tape.as_ref().map(|tape| &tape.agent).filter(|agent| !agent.is_gone());
        let target = match is_named {
            true => named,
            false => current
                .map(|agent| agent.node.clone())
                .or_else(|| arena::nearest_agent(node.clone().upcast())),
        };
        let agent = target
            .and_then(|target| target.bind().agent())
            .filter(|_| is_recording || desk.order.is_some());
        if agent.as_ref().map(|agent| agent.id) != current.map(|agent| agent.id) || agent.is_none()
        {
            self.tape = agent.map(|agent| Tape::new(agent, Some(self.id)));
        }
        match &mut self.tape {
            Some(tape) if tape.agent.is_active() => {
                tape.tick(tape.agent.boundary(due.contains(&tape.agent.id), now), desk, || {
                    node.bind().terms()
                })
            }
            _ => Ok(()),
        }
    }
}
