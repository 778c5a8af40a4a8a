//! Notices script errors. To its caller a hook that fails only returns null, and Godot goes on.

#![allow(clippy::too_many_arguments, reason = "the signature of `log_error` is Godot's")]

use crate::node_times::timed;
use anyhow::{Result, anyhow, bail, ensure};
use godot::classes::{ILogger, Os, ScriptBacktrace, logger::ErrorType};
use godot::prelude::*;
use std::cell::RefCell;

thread_local! {
    static LISTENER: RefCell<Option<Gd<KnackErrorListener>>> = const { RefCell::new(None) };
    /// Errors that nobody has taken yet: the first one's text, and how many.
    static UNCLAIMED: RefCell<Option<(String, u64)>> = const { RefCell::new(None) };
}

#[derive(GodotClass)]
#[class(init, internal, base = Logger)]
struct KnackErrorListener {}

#[godot_api]
impl ILogger for KnackErrorListener {
    #[func(gd_self)]
    fn log_error(
        _this: Gd<Self>,
        _function: GString,
        file: GString,
        line: i32,
        code: GString,
        rationale: GString,
        _editor_notify: bool,
        error_type: i32,
        _backtraces: Array<Gd<ScriptBacktrace>>,
    ) {
        if error_type == ErrorType::SCRIPT.ord() && crate::engine::is_main_thread() {
            let text = if rationale.is_empty() { code } else { rationale };
            UNCLAIMED.with_borrow_mut(|errors| {
                errors.get_or_insert_with(|| (format!("{text} ({file}:{line})"), 0)).1 += 1
            });
        }
    }

    #[func(gd_self)]
    fn log_message(_this: Gd<Self>, _message: GString, _error: bool) {}
}

pub fn start_listening() {
    let listener = KnackErrorListener::new_gd();
    Os::singleton().add_logger(&listener);
    LISTENER.set(Some(listener));
}

pub fn stop_listening() {
    if let Some(listener) = LISTENER.take() {
        Os::singleton().remove_logger(&listener);
    }
}

/// Runs `call`, and gives the first script error that happened in it.
fn during<T>(call: impl FnOnce() -> T) -> (T, Option<String>) {
    let earlier = UNCLAIMED.take();
    let result = call();
    (result, UNCLAIMED.replace(earlier).map(|(text, _)| text))
}

/// The first error outside any hook since the last call, and how many there were.
pub fn take_unclaimed() -> Option<(String, u64)> {
    UNCLAIMED.take()
}

/// Calls a script's hook and reads what it returns. Any failure is named after the hook.
pub fn call_hook<T>(
    node: &Gd<Object>,
    hook: &StringName,
    arguments: &[Variant],
    read: impl FnOnce(&Variant) -> Result<T>,
) -> Result<T> {
    let returned = call(node, hook, arguments)?;
    read(&returned).map_err(|error| match Awaiting::of(&returned) {
        Some(_) => anyhow!("{hook}: it uses await, but must answer at once; only _reset may wait"),
        None => error.context(hook.to_string()),
    })
}

fn call(node: &Gd<Object>, hook: &StringName, arguments: &[Variant]) -> Result<Variant> {
    ensure!(node.is_instance_valid(), "it was freed");
    let (returned, script_error) =
        during(|| timed(node.instance_id(), || node.clone().try_call(hook, arguments)));
    if let Some(error) = script_error {
        bail!("{hook}: script error: {error}");
    }
    returned.map_err(|_| {
        anyhow!("{hook}: it cannot be called; check its parameters against the class's help")
    })
}

/// A hook that has come to an `await`, and will go on later.
pub struct Awaiting(Gd<RefCounted>);

impl Awaiting {
    const DONE: &str = "done";

    /// Of what the hook returned.
    pub fn of(returned: &Variant) -> Option<Self> {
        let state = returned.try_to::<Gd<Object>>().ok();
        let mut state = state.filter(|state| state.is_class("GDScriptFunctionState"))?;
        // A method of the engine's, since the script's state may outlive this library.
        let flag = RefCounted::new_gd();
        let raise = Callable::from_object_method(&flag, "set_meta").bind(vslice![Self::DONE, true]);
        state.connect("completed", &raise.unbind(1));
        Some(Self(flag))
    }

    pub fn is_done(&self) -> bool {
        self.0.has_meta(Self::DONE)
    }
}
