//! Makes and follows the copies of each `KnackArenaTiler`.

mod arena;
mod caller;
mod input_use;
mod reload;
mod sharing;
mod tiling;

use anyhow::{Context, Result, bail, ensure};
use godot::prelude::*;
use input_use::InputUse;
use knack_play::attached::Link;
use knack_play::session::{Callback, Session};
use knack_play::training_nodes::KnackArenaTiler;
use knack_play::{controls, diagnostics, engine};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use tiling::Tiling;

const MAX_ARENAS: i64 = 1024;

fn is_headless_command() -> bool {
    Session::current().is_some_and(|session| session.is_commanded) && engine::is_headless()
}

fn watch_for_pause(mut tiler: Gd<KnackArenaTiler>) {
    tiler.bind_mut().on_pause = is_headless_command().then_some(sharing::warn_of_pause);
}

/// Makes the copies of the tilers that enter the tree, and frees those of the ones that leave.
#[derive(Default)]
pub struct Tilers(Rc<State>);

/// Shared with the handlers of the tree's signals.
#[derive(Default)]
struct State {
    /// The tree takes no new branch while a scene is entering it.
    waiting: RefCell<Vec<Link>>,
    tilings: RefCell<Vec<Rc<Tiling>>>,
    /// Of the tree's scene, while it is under way.
    change: Cell<Option<reload::Change>>,
    watched_scene: Cell<Option<Link>>,
    is_root_watched: Cell<bool>,
    /// By script and line: how often it has added a node to the main scene.
    looks: RefCell<HashMap<(String, i32), u32>>,
    /// Present once a tiler is to make copies, as are the nodes that it has not seen yet.
    input_use: RefCell<Option<(InputUse, Vec<Link>)>>,
    /// How many copies are wanted in processes of their own, and why.
    wanted_apart: RefCell<Option<(u32, String)>>,
    is_off: Cell<bool>,
}

impl Tilers {
    /// No copies are made, so that nothing else draws from the game's generator.
    pub fn switch_off(&self) {
        self.0.is_off.set(true);
    }

    pub fn wanted_apart(&self) -> Option<(u32, String)> {
        self.0.wanted_apart.borrow().clone()
    }
}

impl Callback for Tilers {
    fn on_node_added(&self, _session: &Session, node: &Gd<Node>) {
        if node.clone().try_cast::<KnackArenaTiler>().is_ok() {
            self.0.waiting.borrow_mut().push(Link::to(Some(node.clone())));
        }
        if let Some((_, newcomers)) = &mut *self.0.input_use.borrow_mut() {
            newcomers.push(Link(Some(node.instance_id())));
        }
    }

    fn on_arena_replaced(&self, session: &Session, old: &Gd<Node>, new: &Gd<Node>) {
        let state = &self.0;
        for tiling in state.tilings() {
            if tiling.main.top.get().0 == Some(old.instance_id()) {
                tiling.main.top.set(Link::to(Some(new.clone())));
                state.watch_current_scene();
                state.watch_main_scene(&tiling, new.clone());
            }
            if tiling.tiler.get().node().is_some_and(|tiler| old.is_ancestor_of(&tiler)) {
                let is_same = |tiler: &Gd<Node>| tiler.get_path().to_string() == tiling.path;
                tiling.tiler.set(Link::to(state.take_waiting(is_same)));
            }
            tiling.follow_replacement(session, new);
        }
    }

    fn before_tick(&self, session: &Session) {
        let state = &self.0;
        state.follow_change(session);
        for tiling in state.tilings() {
            if tiling.tiler.get().in_tree().is_none() && !state.is_reloading() {
                state.tilings.borrow_mut().retain(|other| !Rc::ptr_eq(other, &tiling));
                tiling.free_copies();
            }
        }
        for tiler in state.waiting.take().into_iter().filter_map(Link::in_tree) {
            let path = tiler.get_path().to_string();
            if let Err(error) = state.tile(tiler) {
                diagnostics::report_fault(Some(&path), &error);
            }
        }
        state.tilings().iter().for_each(|tiling| tiling.follow_new_agents(session));
        if let Err(error) = state.share_input() {
            diagnostics::report_fault(None, &error);
        }
    }
}

impl State {
    /// A copy, since the game's scripts may change the scene while one is in use.
    fn tilings(&self) -> Vec<Rc<Tiling>> {
        self.tilings.borrow().clone()
    }

    /// The waiting tiler that `is_wanted` picks, which takes over the copies of an earlier one.
    fn take_waiting(&self, is_wanted: impl Fn(&Gd<Node>) -> bool) -> Option<Gd<Node>> {
        let mut waiting = self.waiting.borrow_mut();
        let at = waiting.iter().position(|link| link.in_tree().is_some_and(|it| is_wanted(&it)))?;
        let tiler = waiting.remove(at).node()?;
        watch_for_pause(tiler.clone().cast());
        Some(tiler)
    }

    /// Looks over all that is in the tree now, and from then on each node that enters.
    fn obstacle_to_copies(&self) -> Option<String> {
        let (mut input_use, nodes) = (InputUse::default(), engine::descendants(&engine::root()?));
        nodes.iter().for_each(|node| input_use.note(node));
        let obstacle = input_use.obstacle().map(str::to_owned);
        self.input_use.replace(obstacle.is_none().then(|| (input_use, Vec::new())));
        obstacle
    }

    /// Gives each copy its own inputs, once an agent is seen to press any.
    fn share_input(&self) -> Result<()> {
        let Some((mut input_use, newcomers)) = self.input_use.take() else { return Ok(()) };
        let has_newcomers = !newcomers.is_empty();
        newcomers.into_iter().filter_map(Link::in_tree).for_each(|node| input_use.note(&node));
        if let Some(obstacle) = input_use.obstacle() {
            bail!(
                "{obstacle}, which all copies of a KnackArenaTiler would share. That was not in the scene at first; set arenas to 1, and train with --workers"
            );
        }
        if has_newcomers && !input_use.pressed.is_empty() {
            let copies = self.tilings().into_iter().flat_map(|tiling| tiling.copies());
            for copy in copies.filter_map(|copy| copy.top.get().node()) {
                controls::give_own_input(copy, input_use.pressed.iter());
            }
        }
        self.input_use.replace(Some((input_use, Vec::new())));
        Ok(())
    }

    fn tile(self: &Rc<Self>, node: Gd<Node>) -> Result<()> {
        let tiler = node.clone().cast::<KnackArenaTiler>();
        let (arenas, in_game) = (tiler.bind().arenas, tiler.bind().tiles_in_game);
        if !(in_game || is_headless_command())
            || self.is_off.get()
            || self.wanted_apart.borrow().is_some()
            || arena::is_in_copy(&node)
            || self.tilings().iter().any(|tiling| tiling.tiler.get().0 == Some(node.instance_id()))
        {
            return Ok(());
        }
        ensure!(
            (1..=MAX_ARENAS).contains(&arenas),
            "arenas must be from 1 to {MAX_ARENAS}, not {arenas}"
        );
        let main = node.get_owner().filter(|scene| !scene.get_scene_file_path().is_empty());
        let main = main.context("it is not part of a saved scene, so there is nothing to copy")?;
        if arenas == 1 {
            return Ok(());
        }
        let asked = tiler.bind().separate_processes.then(|| "separate_processes is on".to_owned());
        if let Some(obstacle) = asked.or_else(|| self.obstacle_to_copies()) {
            if !is_headless_command() {
                let text = format!("{obstacle}, so it makes no copies in this process");
                diagnostics::warn(Some(&node.get_path().to_string()), text);
            }
            self.wanted_apart.replace(Some((arenas as u32, obstacle)));
            return Ok(());
        }
        let tiling = Rc::new(Tiling::new(&node, main.clone()));
        let scene = tiling.load()?;
        self.tilings.borrow_mut().push(tiling.clone());
        watch_for_pause(tiler.clone());
        self.watch_current_scene();
        self.watch_root();
        self.watch_main_scene(&tiling, main);
        for _ in 1..arenas {
            tiling.add_copy(&scene)?;
            ensure!(tiler.is_instance_valid(), "a copy of its scene freed it");
        }
        Ok(())
    }
}
