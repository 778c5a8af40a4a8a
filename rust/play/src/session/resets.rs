//! Starts episodes: with the game's parameters, a reset, and maybe a fresh copy of the arena.

use super::Session;
use crate::agent::Agent;
use crate::attached::{Link, NO_AGENT, agent_node, nodes_of};
use crate::controls::{self, Arena};
use crate::parameters::KnackParameter;
use crate::{diagnostics, engine, pace};
use anyhow::{Result, bail};
use godot::global::seed;
use godot::prelude::*;
use knack_data::groups::StartSeeds;
use knack_data::rollout::Outcome;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

/// The name of the meta entry that marks an arena which an agent has had replaced.
const FRESH: &str = "_knack_fresh";
/// A shorter pause may be an effect, such as the freeze of a hit.
const GAME_OVER_SECONDS: u32 = 5;

#[derive(Default)]
pub(super) struct Restarts {
    /// While an arena is being replaced: its agents that have no successor yet.
    replaced: RefCell<Vec<Rc<Agent>>>,
    /// Arenas whose agent the game has removed.
    deserted: RefCell<Vec<Arena>>,
    /// The arenas that have been replaced in this tick.
    discarded: RefCell<Vec<Link>>,
    paused_ticks: Cell<u32>,
    /// By file. The engine would otherwise read a scene again for each copy.
    scenes: RefCell<HashMap<String, Gd<PackedScene>>>,
}

impl Restarts {
    /// The agent whose place `node` takes.
    pub fn take_predecessor(&self, node: &Gd<Node>) -> Option<Rc<Agent>> {
        let mut replaced = self.replaced.borrow_mut();
        let at = replaced
            .iter()
            .position(|it| it.is_gone() && it.path == node.get_path().to_string())?;
        Some(replaced.remove(at))
    }

    pub fn is_replacing(&self, agent: &Agent) -> bool {
        self.replaced.borrow().iter().any(|other| other.id == agent.id)
    }

    /// Before the engine makes their deferred calls, which would fail outside the tree.
    pub fn free_discarded(&self) {
        self.discarded.take().into_iter().filter_map(Link::node).for_each(Gd::free);
    }

    pub fn shut_down(&self) {
        self.scenes.take();
        self.deserted.take();
    }
}

impl Session {
    /// Whether it plays for Knack now, rather than in the game as that ships.
    fn is_in_use(&self, agent: &Agent) -> bool {
        self.is_commanded || (self.mode().is_training() && agent.config().follows_command())
    }

    pub(super) fn has_resets(&self, agent: &Agent) -> bool {
        agent.resets_in_game() || self.is_in_use(agent)
    }

    pub(super) fn reset(&self, agent: &Agent) -> Result<()> {
        if !agent.load_hooks()? {
            return Ok(());
        }
        let parameters = self.parameters.nodes(&agent.node);
        for node in parameters.iter().filter(|_| !agent.has_begun()) {
            if let Some(problem) = node.bind().problems().first() {
                bail!("its KnackParameter \"{}\": {problem}", node.get_name());
            }
        }
        if !self.has_resets(agent) {
            agent.go_on();
            return Ok(());
        }
        let start = self.mode().plan_episode(agent);
        // The scene that the engine loaded is fresh too, but no seed has decided it.
        let is_due = |arena: &Arena| {
            agent.has_begun()
                || (start.is_some() && arena.root.node().is_some_and(|it| !it.has_meta(FRESH)))
        };
        self.seeded(start, || match agent.restarted_arena()? {
            Some(arena) if is_due(&arena) => self.restart(&arena, Some((agent.id, start))),
            // Its parameters got their values before the scene's `_ready`.
            Some(_) => agent.reset(start.map(|it| it.seed)),
            None => {
                parameters.into_iter().for_each(|node| self.draw(agent, node));
                agent.reset(start.map(|it| it.seed))
            }
        })?;
        // A Godot RL Agents game resets itself, so its next episode may be running already.
        if agent.is_running() {
            self.call(|callback| callback.on_restart(self, agent));
        }
        Ok(())
    }

    fn seeded(&self, start: Option<StartSeeds>, reset: impl FnOnce() -> Result<()>) -> Result<()> {
        start.inspect(|start| seed(start.seed as i64));
        let result = reset();
        if let Some(start) = start {
            seed(start.reseed as i64);
            self.sampler.take();
        }
        result
    }

    fn draw(&self, agent: &Agent, node: Gd<KnackParameter>) {
        let schedule = self.is_in_use(agent).then(|| {
            let difficulty = self.mode().difficulty(Some(agent.id), &agent.config());
            (self.parameters.schedule_of(&node), difficulty.unwrap_or(1.0))
        });
        KnackParameter::take_value(node, schedule);
    }

    /// As it enters the tree, so that every `_ready` sees its value.
    pub(super) fn add_parameter(&self, node: Gd<KnackParameter>) {
        let owner = agent_node(&node.clone().upcast());
        match self.roster.agents().iter().find(|agent| Some(&agent.node) == owner.as_ref()) {
            Some(agent) => {
                if let Some(doubt) = node.bind().doubt().filter(|_| self.is_commanded) {
                    diagnostics::warn(
                        None,
                        format!("KnackParameter \"{}\": {doubt}", node.get_name()),
                    );
                }
                self.parameters.declare(&node);
                self.draw(agent, node);
            }
            None => diagnostics::warn(Some(&node.get_path().to_string()), NO_AGENT.into()),
        }
    }

    /// `asker` is the agent whose episode has been planned already, with its seeds.
    fn restart(&self, arena: &Arena, asker: Option<(u64, Option<StartSeeds>)>) -> Result<()> {
        let Some(old) = arena.root.in_tree().filter(|it| !it.is_queued_for_deletion()) else {
            return Ok(());
        };
        let (scene, mut new) = arena.instantiate(&old)?;
        self.restarts.scenes.borrow_mut().insert(scene.get_path().to_string(), scene);
        if asker.is_some() {
            new.set_meta(FRESH, &true.to_variant());
        }
        self.restarts.discarded.borrow_mut().push(Link::to(Some(old.clone())));
        let mut earlier = self.roster.agents();
        earlier.retain(|agent| old.is_ancestor_of(&agent.node));
        self.restarts.replaced.replace(earlier.clone());
        // The new scene must not hear of the old one's keys.
        Arena::swap(old.clone(), new.clone(), || {
            controls::deliver_presses();
            arena.put_back_autoloads();
        });
        self.restarts.replaced.take().iter().for_each(|agent| self.report_departure(agent));
        self.call(|callback| callback.on_arena_replaced(self, &old, &new));

        let mut agents = self.roster.agents();
        agents.sort_by_key(|agent| asker.is_none_or(|(id, _)| id != agent.id));
        for agent in agents.iter().filter(|agent| agent.awaits_reset()) {
            let Some(predecessor) = earlier.iter().find(|it| it.id == agent.id) else { continue };
            agent.succeed(predecessor);
            agent.attempt(|agent| match asker {
                Some((id, start)) if id == agent.id => agent.reset(start.map(|it| it.seed)),
                _ => self.reset(agent),
            });
        }
        Ok(())
    }

    /// Call as an agent leaves the tree for good, before anything hears of that.
    pub(super) fn note_desertion(&self, agent: &Agent) {
        // Its own nodes have left already, but are not freed yet.
        if let Ok(Some(arena)) = agent.restarted_arena()
            && (agent.resets_in_game() || self.is_commanded || self.mode().is_training())
        {
            // Merely cut short, a death would cost the agent nothing.
            agent.end_unobserved();
            self.restarts.deserted.borrow_mut().push(arena);
        }
    }

    /// Call for each node that enters the tree, since the game may load its scene again by itself.
    pub(super) fn note_return(&self, node: &Gd<Node>) {
        let mut deserted = self.restarts.deserted.borrow().clone();
        deserted.retain(|it| it.main_scene == Some(node.get_scene_file_path()));
        deserted.iter().for_each(Arena::put_back_autoloads);
    }

    /// Games pause at their title and at their end. In a command nobody is there to go on from that.
    pub(super) fn end_pause(&self) {
        let Some(mut tree) = engine::scene_tree().filter(|it| self.is_commanded && it.is_paused())
        else {
            return self.restarts.paused_ticks.set(0);
        };
        let ticks = self.restarts.paused_ticks.get() + 1;
        self.restarts.paused_ticks.set(ticks);
        let mut agents = self.roster.agents();
        agents.retain(|agent| nodes_of(&agent.node).iter().any(|it| it.is_class("KnackRestart")));
        if engine::is_headless() && ticks > GAME_OVER_SECONDS * pace::tick_rate() {
            // Among several arenas, it is not known whose game is over.
            let is_one_arena =
                agents.iter().all(|it| it.node.get_viewport() == agents[0].node.get_viewport());
            let outcome = if is_one_arena { Outcome::Ended } else { Outcome::Truncated };
            agents.iter().for_each(|agent| agent.end(outcome, false));
        }
        if !self.restarts.deserted.borrow().is_empty()
            || agents.iter().any(|it| !it.is_running() || it.view(|view| view.length == 0))
        {
            tree.set_pause(false);
        }
    }

    /// Starts each arena again that has no agent left to do so.
    pub(super) fn restart_deserted(&self) {
        if self.restarts.deserted.borrow().is_empty() || engine::is_paused() {
            return;
        }
        for arena in self.restarts.deserted.take() {
            let is_within = |agent: &Rc<Agent>| {
                let restarts = !agent.has_begun() || matches!(agent.restarted_arena(), Ok(Some(_)));
                restarts && arena.root.node().is_some_and(|root| root.is_ancestor_of(&agent.node))
            };
            if arena.root.in_tree().is_none() {
                self.return_to(arena);
            } else if arena.root.node().is_some_and(|root| self.matches.outlasts_member_in(&root)) {
                self.restarts.deserted.borrow_mut().push(arena);
            } else if !self.roster.agents().iter().any(is_within)
                && let Err(error) = self.restart(&arena, None)
            {
                diagnostics::report_fault(None, &error);
            }
        }
    }

    /// The game has changed its scene. If the new one has no agent, it is a menu or an ending.
    fn return_to(&self, arena: Arena) {
        let Some((file, mut tree)) = arena.main_scene.clone().zip(engine::scene_tree()) else {
            return;
        };
        if engine::current_scene_file().is_none_or(|it| it.is_empty()) {
            self.restarts.deserted.borrow_mut().push(arena);
        } else if self.is_commanded && self.roster.agents().is_empty() {
            arena.put_back_autoloads();
            tree.change_scene_to_file(&file);
        }
    }
}
