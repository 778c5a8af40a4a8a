//! Finds out which script, in which arena, made the call that the engine is in.

use super::arena::Arena;
use godot::classes::{Engine, Script, ScriptBacktrace};
use godot::prelude::*;
use std::rc::Rc;

/// It is empty in a deferred call, and in a release export.
pub struct Stack(Array<Gd<ScriptBacktrace>>);

impl Stack {
    pub fn of_lines() -> Self {
        Self(Engine::singleton().capture_script_backtraces())
    }

    /// Much slower, since the engine lists all globals too.
    pub fn with_variables() -> Self {
        Self(Engine::singleton().capture_script_backtraces_ex().include_variables(true).done())
    }

    /// From the innermost call outwards.
    fn frames(&self) -> impl Iterator<Item = (Gd<ScriptBacktrace>, i32)> {
        let frames = |trace: Gd<ScriptBacktrace>| {
            (0..trace.get_frame_count()).map(move |frame| (trace.clone(), frame))
        };
        self.0.iter_shared().flat_map(frames)
    }

    /// The file and line of the innermost call.
    pub fn place(&self) -> Option<(String, i32)> {
        let (trace, frame) = self.frames().next()?;
        Some((trace.get_frame_file(frame).to_string(), trace.get_frame_line(frame)))
    }

    /// A backtrace has a script's members, but no `self`. So this is the arena that has all the nodes
    /// which a calling script holds, and runs that script too, as it does not an autoload's.
    pub fn arena_among(&self, arenas: &[Rc<Arena>]) -> Option<Rc<Arena>> {
        self.frames().find_map(|(trace, frame)| {
            let members = 0..trace.get_member_variable_count(frame);
            let nodes: Vec<Gd<Node>> = members
                .filter_map(|index| trace.get_member_variable_value(frame, index).try_to().ok())
                .collect();
            let mut homes =
                arenas.iter().filter(|arena| nodes.iter().any(|node| arena.holds(node)));
            let (home, None) = (homes.next()?, homes.next()) else { return None };
            runs(&home.top.get().node()?, &trace.get_frame_file(frame)).then(|| home.clone())
        })
    }
}

/// Whether a node in this branch has the script `file`, or one that extends it.
fn runs(node: &Gd<Node>, file: &GString) -> bool {
    let mut scripts =
        std::iter::successors(node.get_script(), |it: &Gd<Script>| it.get_base_script());
    scripts.any(|script| script.get_path() == *file)
        || node.get_children().iter_shared().any(|child| runs(&child, file))
}
