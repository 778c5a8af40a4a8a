//! Starts episodes: with the game's parameters, a reset, and maybe a fresh copy of the arena.

use super::Session;
use crate::agent::Agent;
use crate::attached::{NO_AGENT, agent_node};
use crate::controls::{self, Arena};
use crate::parameters::KnackParameter;
use crate::{diagnostics, engine};
use anyhow::{Result, bail};
use godot::global::seed;
use godot::prelude::*;
use knack_data::groups::StartSeeds;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

/// The name of the meta entry that marks an arena which an agent has had replaced.
const FRESH: &str = "_knack_fresh";

#[derive(Default)]
pub(super) struct Restarts {
    /// While an arena is being replaced: its agents that have no successor yet.
    replaced: RefCell<Vec<Rc<Agent>>>,
    /// Arenas whose agent the game has removed.
    deserted: RefCell<Vec<Arena>>,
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
        let mut earlier = self.roster.agents();
        earlier.retain(|agent| old.is_ancestor_of(&agent.node));
        self.restarts.replaced.replace(earlier.clone());
        // The new scene must not hear of the old one's keys.
        Arena::swap(old.clone(), new.clone(), controls::deliver_presses);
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

    /// Call as an agent leaves the tree for good.
    pub(super) fn note_desertion(&self, agent: &Agent) {
        // Its own nodes have left already, but are not freed yet.
        if let Ok(Some(arena)) = agent.restarted_arena()
            && (agent.resets_in_game() || self.is_commanded || self.mode().is_training())
        {
            self.restarts.deserted.borrow_mut().push(arena);
        }
    }

    /// Many games pause at their end. In a command nobody is there to go on from that.
    pub(super) fn end_game_over_pause(&self) {
        let is_over = |agent: &Rc<Agent>| {
            agent.boundary(false, u64::MAX).is_some()
                && matches!(agent.restarted_arena(), Ok(Some(_)))
        };
        if self.is_commanded
            && let Some(mut tree) = engine::scene_tree().filter(|tree| tree.is_paused())
            && (!self.restarts.deserted.borrow().is_empty()
                || self.roster.agents().iter().any(is_over))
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
            if !self.roster.agents().iter().any(is_within)
                && let Err(error) = self.restart(&arena, None)
            {
                diagnostics::report_fault(None, &error);
            }
        }
    }
}
