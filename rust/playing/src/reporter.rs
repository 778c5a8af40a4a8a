//! Prints the diagnostics, and reports the nodes that wait for the full library.

use crate::refusal::{REASON, refuse};
use crate::trainer::KnackTrainer;
use anyhow::Result;
use godot::prelude::*;
use knack_play::diagnostics::{self, Message};
use knack_play::session::{Callback, Session};
use knack_play::training_nodes::TrajectoryRecorder;

pub struct Reporter;

impl Callback for Reporter {
    fn on_node_added(&self, _session: &Session, node: &Gd<Node>) {
        if node.clone().try_cast::<TrajectoryRecorder>().is_ok_and(|it| it.bind().is_recording()) {
            let path = node.get_path().to_string();
            diagnostics::warn(Some(&path), format!("it records nothing: {REASON}"));
        }
    }

    /// The agent goes on, with its `trained_policy`.
    fn on_training_wanted(&self, _session: &Session) -> Result<()> {
        refuse("an agent's control_mode is Train");
        Ok(())
    }

    fn after_tick(&self, _session: &Session) {
        for message in diagnostics::take_messages() {
            message.print();
            if let Message::Fault(text) = message {
                KnackTrainer::announce_fault(&text);
            }
        }
    }

    fn on_shut_down(&self, session: &Session) {
        self.after_tick(session);
    }
}
