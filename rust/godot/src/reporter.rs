//! Prints the diagnostics, and tells the command and scripts of them and of the run.

use crate::command::Command;
use crate::runs::{RunEvent, Runs};
use crate::trainer::KnackTrainer;
use knack_play::diagnostics::{self, Message};
use knack_play::session::{Callback, Session};
use std::rc::Rc;

pub struct Reporter {
    pub runs: Rc<Runs>,
    pub command: Option<Rc<Command>>,
}

impl Callback for Reporter {
    fn after_tick(&self, session: &Session) {
        // Both are taken first, so that what a handler causes waits for the next tick.
        let (messages, events) = (diagnostics::take_messages(), self.runs.take_events());
        for message in messages {
            match (&message, &self.command) {
                (Message::Fault(text), Some(command)) => command.fail(session, text),
                _ => message.print(),
            }
            if let Message::Fault(text) = message {
                KnackTrainer::announce_fault(&text);
            }
        }
        for event in events {
            if let (RunEvent::Stopped(summary), Some(command)) = (&event, &self.command) {
                command.training_stopped(session, summary);
            }
            KnackTrainer::announce(session, &event);
        }
    }

    fn on_shut_down(&self, session: &Session) {
        self.after_tick(session);
    }
}
