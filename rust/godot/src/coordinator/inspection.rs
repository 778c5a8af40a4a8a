//! Looks over each node that enters the tree.

use crate::{command, director, headless, scene};
use std::cell::Cell;

/// Running fast, even a short sound lasts for hundreds.
const TICKS_BETWEEN_SOUND_CHECKS: u64 = 32;

thread_local! {
    /// Whether the scene is looked over as a command or a training run needs it.
    static IS_INSPECTING: Cell<bool> = const { Cell::new(false) };
}

pub fn take_in_newcomers() {
    for node in scene::take_newcomers().iter().filter(|_| IS_INSPECTING.get()) {
        let scripts = scene::scripts::read_new(node);
        if headless::is_headless() {
            warn_if_scoring(headless::note(node, &scripts));
        }
    }
}

/// Other commands, such as `label`, do not care how the game plays.
fn warn_if_scoring(warnings: Vec<String>) {
    director::with(|director| {
        if director.run().is_some() || director.evaluating().is_some() {
            warnings.into_iter().for_each(|warning| director.warn(None, warning));
        }
    });
}

/// Call once per tick. A game that is only played needs no more than its rigid bodies found.
pub fn inspect_scene(has_agents: bool, tick: u64) {
    let is_wanted = || command::is_given() || director::with(|director| director.run().is_some());
    if !IS_INSPECTING.get() && is_wanted() {
        IS_INSPECTING.set(true);
        scene::watch(true);
    } else if has_agents {
        scene::watch(false);
    }
    take_in_newcomers();
    if IS_INSPECTING.get() && tick.is_multiple_of(TICKS_BETWEEN_SOUND_CHECKS) {
        warn_if_scoring(headless::awaited_sounds());
    }
}
