//! All arenas of one tiler, which outlive a reload of its scene.

use super::arena::Arena;
use super::caller::Stack;
use anyhow::{Context, Result};
use godot::classes::node::ProcessMode;
use godot::prelude::*;
use knack_play::agent::{Agent, control_mode};
use knack_play::attached::Link;
use knack_play::diagnostics;
use knack_play::engine::{self, now};
use knack_play::session::Session;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

const UNKNOWN_CALLER: &str = "the game reloaded its scene, and Knack cannot tell for which arena, so all of them start again. Call end_episode() in the same tick as the reload";
const MAIN_RESTARTS: &str = "a copy reloaded its scene, and Godot restarts the visible scene as well. Restart the level in _reset() instead";

/// The game's scripts run inside most of its methods, and may reload again, so all state is in cells.
pub struct Tiling {
    pub tiler: Cell<Link>,
    pub path: String,
    pub file: String,
    pub main: Rc<Arena>,
    copies: RefCell<Vec<Rc<Arena>>>,
    /// The engine replaces the main scene at every reload, so once a copy has reloaded, a further
    /// copy plays in its place.
    is_main_idle: Cell<bool>,
    /// The tick of the first reload that is not yet traced to an arena.
    untraced: Cell<Option<u64>>,
    has_restarted_all: Cell<bool>,
    is_emptying: Cell<bool>,
    emptied_at: Cell<Option<u64>>,
    /// Agents with a lower id are followed already.
    next_agent: Cell<u64>,
}

impl Tiling {
    pub fn new(tiler: &Gd<Node>, main: Gd<Node>) -> Self {
        Self {
            tiler: Link::to(Some(tiler.clone())).into(),
            path: tiler.get_path().to_string(),
            file: main.get_scene_file_path().to_string(),
            main: Arena::around(main),
            copies: RefCell::default(),
            is_main_idle: false.into(),
            untraced: None.into(),
            has_restarted_all: false.into(),
            is_emptying: false.into(),
            emptied_at: None.into(),
            next_agent: 0.into(),
        }
    }

    pub fn copies(&self) -> Vec<Rc<Arena>> {
        self.copies.borrow().clone()
    }

    pub fn arenas(&self) -> Vec<Rc<Arena>> {
        self.copies().into_iter().chain([self.main.clone()]).collect()
    }

    pub fn load(&self) -> Result<Gd<PackedScene>> {
        try_load(&self.file).ok().with_context(|| format!("cannot load {}", self.file))
    }

    pub fn add_copy(&self, scene: &Gd<PackedScene>) -> Result<()> {
        let root = engine::scene_tree().and_then(|tree| tree.get_root());
        let mut root = root.context("there is no scene tree")?;
        let copy = Arena::in_new_world(&mut root, self.copies().len() + 2);
        self.copies.borrow_mut().push(copy.clone());
        copy.fill(scene);
        Ok(())
    }

    pub fn warn(&self, text: String) {
        diagnostics::warn(Some(&self.path), text);
    }

    pub fn follow_new_agents(&self, session: &Session) {
        let first = self.next_agent.get();
        for agent in session.roster.agents().iter().filter(|agent| agent.id >= first) {
            self.next_agent.set(agent.id + 1);
            self.arena_of(agent).iter().for_each(|arena| arena.follow(agent));
        }
    }

    /// A `KnackRestart` has put a fresh copy in place, whose agents have the ids of the old ones.
    pub fn follow_replacement(&self, session: &Session, new: &Gd<Node>) {
        let is_successor = |agent: &&Rc<Agent>| {
            agent.id < self.next_agent.get() && new.is_ancestor_of(&agent.node)
        };
        for agent in session.roster.agents().iter().filter(is_successor) {
            self.arena_of(agent).iter().for_each(|arena| arena.follow(agent));
        }
    }

    fn arena_of(&self, agent: &Agent) -> Option<Rc<Arena>> {
        self.arenas().into_iter().find(|arena| arena.holds(&agent.node))
    }

    /// Call from within the game's call that changes the scene.
    pub fn note_change(&self, stack: &Stack) {
        // A scene that is being taken out is about to start again anyway.
        if self.is_emptying.get() {
            return;
        }
        let caller = stack.arena_among(&self.arenas());
        caller.iter().for_each(|arena| arena.is_due.set(true));
        // A copy's scripts may hold nodes of the main scene too, through `current_scene`.
        if caller.is_none_or(|arena| Rc::ptr_eq(&arena, &self.main)) {
            self.untraced.set(self.untraced.get().or(Some(now())));
        }
    }

    /// Takes out the copies that asked for the change. Call it before the agents' next step.
    pub fn stop_callers(&self, session: &Session) {
        if let Some(tick) = self.untraced.take() {
            self.trace_by_episodes(session, tick);
        }
        self.is_emptying.set(true);
        for copy in self.copies().iter().filter(|copy| copy.is_due.get()) {
            if copy.empty() {
                self.emptied_at.set(Some(now()));
            }
        }
        self.is_emptying.set(false);
    }

    /// Any arena whose episode has just ended may be the caller, and loses no step by a restart.
    fn trace_by_episodes(&self, session: &Session, tick: u64) {
        let agents = session.roster.agents();
        let over = agents.iter().filter(|agent| agent.boundary(false, u64::MAX).is_some());
        let mut ended = self.arenas();
        ended.retain(|arena| arena.ended_at.get().is_some_and(|at| at >= tick));
        ended.extend(over.filter_map(|agent| self.arena_of(agent)));
        // Taking a copy out ends its episode, which a game may answer with a deferred reload.
        let is_echo = self.emptied_at.get().is_some_and(|at| at + 1 >= tick);
        if ended.is_empty() && !is_echo && !self.main.is_due.get() {
            self.has_restarted_all.set(true);
            ended = self.arenas();
        }
        ended.iter().for_each(|arena| arena.is_due.set(true));
    }

    /// Goes on under the tiler of the reloaded scene, and gives the copies that asked a new scene.
    pub fn resume(
        &self,
        tiler: &Gd<Node>,
        main: Gd<Node>,
        is_headless_command: bool,
    ) -> Result<()> {
        let was_main_due = self.main.is_due.take();
        self.main.ended_at.set(None);
        self.main.top.set(Link::to(Some(main.clone())));
        self.tiler.set(Link::to(Some(tiler.clone())));
        let mut due = self.copies();
        due.retain(|copy| copy.is_due.get());
        let restarts_all = self.has_restarted_all.take();
        let is_main_disturbed = !due.is_empty() && !restarts_all && !self.is_main_idle.get();
        let goes_idle = is_main_disturbed && is_headless_command;
        if restarts_all {
            self.warn(UNKNOWN_CALLER.into());
        } else if is_main_disturbed && !goes_idle && !was_main_due {
            self.warn(MAIN_RESTARTS.into());
        }
        self.is_main_idle.set(self.is_main_idle.get() || goes_idle);
        if self.is_main_idle.get() {
            put_to_rest(main, tiler);
        }
        let scene = self.load()?;
        due.iter().for_each(|copy| copy.fill(&scene));
        if goes_idle { self.add_copy(&scene) } else { Ok(()) }
    }

    pub fn free_copies(&self) {
        self.is_emptying.set(true);
        for copy in self.copies.take() {
            copy.empty();
            copy.top.get().node().iter_mut().for_each(|world| world.queue_free());
        }
    }
}

/// Its agents become manual, so that no command waits for them. The tiler still hears of pauses.
fn put_to_rest(scene: Gd<Node>, tiler: &Gd<Node>) {
    let below = engine::descendants(&scene);
    for mut node in [scene.clone()].into_iter().chain(below) {
        if node.is_class("RLAgent") {
            node.set("control_mode", &control_mode::MANUAL.to_variant());
        }
        if node == *tiler {
            node.set_process_mode(ProcessMode::PAUSABLE);
        } else if node == scene
            || node.get_process_mode() != ProcessMode::INHERIT
            || node.get_parent().as_ref() == Some(tiler)
        {
            node.set_process_mode(ProcessMode::DISABLED);
        }
    }
}
