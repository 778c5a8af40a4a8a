//! `KnackArenaTiler`.

mod arena;
mod caller;
mod reload;
mod sharing;
mod tiling;

use anyhow::{Context, Result, ensure};
use godot::classes::notify::NodeNotification;
use godot::prelude::*;
use knack_play::attached::Link;
use knack_play::session::{Callback, Session};
use knack_play::{diagnostics, engine};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use tiling::Tiling;

const MAX_ARENAS: i64 = 1024;

/// Runs many copies of its scene at once while Knack trains, so that experience comes sooner and is
/// more varied.
///
/// Add it anywhere in the scene. Each copy has a physics world of its own, at the same coordinates, so
/// none can touch or see another. Copies are hidden, and are made only in headless commands, such as
/// those of the Knack panel. They do share autoloads, groups, static variables and the InputMap.
/// Reloading the scene restarts only the arena that asks for it.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackArenaTiler {
    /// How many arenas run, this one included.
    #[export(range = (1.0, 64.0, or_greater))]
    #[init(val = 16)]
    arenas: i64,

    /// Whether the copies are made in the played game too, for training with `KnackTrainer`.
    #[export]
    tiles_in_game: bool,

    has_copies: bool,
    base: Base<Node>,
}

#[godot_api]
impl INode for KnackArenaTiler {
    fn on_notification(&mut self, what: NodeNotification) {
        if what == NodeNotification::PAUSED
            && self.has_copies
            && engine::is_paused()
            && is_headless_command()
        {
            sharing::warn_of_pause(&self.base().get_path().to_string());
        }
    }

    fn get_configuration_warnings(&self) -> PackedStringArray {
        let scene = self.base().get_owner();
        let agents = scene.map(|it| it.find_children_ex("*").type_("RLAgent").done());
        let warning =
            "Its scene has no RLAgent; put it into the scene that holds the agent and its level.";
        agents.is_none_or(|it| it.is_empty()).then(|| warning.into()).into_iter().collect()
    }
}

fn is_headless_command() -> bool {
    Session::current().is_some_and(|session| session.is_commanded) && engine::is_headless()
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
}

impl Callback for Tilers {
    fn on_node_added(&self, _session: &Session, node: &Gd<Node>) {
        if node.clone().try_cast::<KnackArenaTiler>().is_ok() {
            self.0.waiting.borrow_mut().push(Link::to(Some(node.clone())));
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
        tiler.clone().cast::<KnackArenaTiler>().bind_mut().has_copies = true;
        Some(tiler)
    }

    fn tile(self: &Rc<Self>, node: Gd<Node>) -> Result<()> {
        let mut tiler = node.clone().cast::<KnackArenaTiler>();
        let (arenas, in_game) = (tiler.bind().arenas, tiler.bind().tiles_in_game);
        if !(in_game || is_headless_command())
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
        let tiling = Rc::new(Tiling::new(&node, main.clone()));
        let scene = tiling.load()?;
        self.tilings.borrow_mut().push(tiling.clone());
        tiler.bind_mut().has_copies = true;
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
