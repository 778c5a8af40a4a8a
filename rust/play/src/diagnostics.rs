//! Warnings and faults, from any part of Knack on the main thread.
//!
//! They wait here until the tick's end, because printing one may run a script that listens to the log.

use godot::global::{push_error, push_warning};
use godot::meta::ToGodot;
use std::cell::RefCell;
use std::collections::HashSet;

/// Past this many different messages, a game is only being flooded.
const MAX_MESSAGES: usize = 100;

thread_local! {
    static LOG: RefCell<Log> = RefCell::default();
}

pub enum Message {
    Warning(String),
    Fault(String),
}

impl Message {
    pub fn print(&self) {
        match self {
            Self::Warning(text) => push_warning(&[format!("Knack: {text}").to_variant()]),
            Self::Fault(text) => push_error(&[format!("Knack: {text}").to_variant()]),
        }
    }
}

#[derive(Default)]
struct Log {
    unread: Vec<Message>,
    /// Sixteen copies of one agent have one fault between them.
    seen: HashSet<String>,
    warnings: Vec<String>,
    has_new_fault: bool,
}

impl Log {
    /// The whole message, unless the same text has come before.
    fn if_new(&mut self, node: Option<&str>, text: String) -> Option<String> {
        let is_new = self.seen.len() < MAX_MESSAGES && self.seen.insert(text.clone());
        is_new.then(|| node.map_or(text.clone(), |node| format!("{node}: {text}")))
    }
}

/// `node` is the path of the node that the warning is about.
pub fn warn(node: Option<&str>, text: String) {
    LOG.with_borrow_mut(|log| {
        if let Some(message) = log.if_new(node, text) {
            log.warnings.push(message.clone());
            log.unread.push(Message::Warning(message));
        }
    });
}

/// Any fault stops training, which keeps what it had learned before.
pub fn report_fault(node: Option<&str>, error: &anyhow::Error) {
    LOG.with_borrow_mut(|log| {
        log.has_new_fault = true;
        let message = log.if_new(node, format!("{error:#}"));
        log.unread.extend(message.map(Message::Fault));
    });
}

pub(crate) fn take_new_fault() -> bool {
    LOG.with_borrow_mut(|log| std::mem::take(&mut log.has_new_fault))
}

pub fn take_messages() -> Vec<Message> {
    LOG.with_borrow_mut(|log| std::mem::take(&mut log.unread))
}

/// All since [`start_afresh`].
pub fn warnings() -> Vec<String> {
    LOG.with_borrow(|log| log.warnings.clone())
}

/// Lets each message come once more, for a new run.
pub fn start_afresh() {
    LOG.with_borrow_mut(|log| {
        log.seen.clear();
        log.warnings.clear();
    });
}
