//! `KnackArenaTiler`.

mod arena;
mod caller;
mod reload;
mod sharing;
mod tiling;

use crate::attached::Link;
use crate::director;
use anyhow::{Context, Result, ensure};
use godot::classes::notify::NodeNotification;
use godot::prelude::*;
use std::cell::RefCell;
use std::rc::Rc;
use tiling::Tiling;

const MAX_ARENAS: i64 = 1024;

thread_local! {
    /// The tree takes no new branch while a scene is entering it.
    static WAITING: RefCell<Vec<Link>> = const { RefCell::new(Vec::new()) };
    static TILINGS: RefCell<Vec<Rc<Tiling>>> = const { RefCell::new(Vec::new()) };
}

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

    base: Base<Node>,
}

#[godot_api]
impl INode for KnackArenaTiler {
    fn on_notification(&mut self, what: NodeNotification) {
        match what {
            _ if godot::init::is_editor_hint() || !crate::is_main_thread() => {}
            NodeNotification::ENTER_TREE => {
                let link = Link(Some(self.base().instance_id()));
                WAITING.with_borrow_mut(|waiting| waiting.push(link));
            }
            NodeNotification::PAUSED
                if self.base().get_tree().is_paused() && is_headless_command() =>
            {
                let link = Link(Some(self.base().instance_id()));
                tiling_of(link).iter().for_each(|tiling| sharing::warn_of_pause(tiling));
            }
            _ => {}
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
    crate::command::is_given() && crate::headless::is_headless()
}

/// A copy, since the game's scripts may change the scene while one is in use.
fn tilings() -> Vec<Rc<Tiling>> {
    TILINGS.with_borrow(Vec::clone)
}

fn tiling_of(tiler: Link) -> Option<Rc<Tiling>> {
    tilings().into_iter().find(|tiling| tiling.tiler.get() == tiler)
}

fn take_waiting(is_wanted: impl Fn(&Gd<Node>) -> bool) -> Option<Gd<Node>> {
    WAITING.with_borrow_mut(|waiting| {
        let at = waiting.iter().position(|link| link.in_tree().is_some_and(|it| is_wanted(&it)))?;
        waiting.remove(at).node()
    })
}

/// Makes the copies of the tilers that have entered the tree, and frees those of the ones that left.
pub fn tile_new_scenes() {
    reload::tick();
    for tiling in tilings() {
        if tiling.tiler.get().in_tree().is_none() && !reload::is_under_way() {
            TILINGS.with_borrow_mut(|all| all.retain(|other| !Rc::ptr_eq(other, &tiling)));
            tiling.free_copies();
        }
    }
    for tiler in WAITING.take().into_iter().filter_map(Link::in_tree) {
        let path = tiler.get_path().to_string();
        if let Err(error) = tile(tiler) {
            director::with(|director| director.report_fault(Some(&path), &error));
        }
    }
    tilings().iter().for_each(|tiling| tiling.follow_new_agents());
}

fn tile(node: Gd<Node>) -> Result<()> {
    let tiler = node.clone().cast::<KnackArenaTiler>();
    let (arenas, in_game) = (tiler.bind().arenas, tiler.bind().tiles_in_game);
    if !(in_game || is_headless_command())
        || arena::is_in_copy(&node)
        || tiling_of(Link::to(Some(node.clone()))).is_some()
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
    TILINGS.with_borrow_mut(|all| all.push(tiling.clone()));
    reload::watch_current_scene();
    sharing::watch_root();
    sharing::watch_main_scene(&tiling, main);
    for _ in 1..arenas {
        tiling.add_copy(&scene)?;
        ensure!(tiler.is_instance_valid(), "a copy of its scene freed it");
    }
    Ok(())
}
