//! The nodes that pay an agent with no code. They keep settings; the agent says when they act.
//!
//! A condition or a signal may run any script, so no node is bound across one.

#[macro_use]
mod member;
mod approach;
mod channel;
mod condition;
mod events;
mod listener;
mod source;
mod verifier;

pub use member::Member;
pub use verifier::{Moment as VerifierMoment, Verifier};

use crate::agent::Agent;
use anyhow::Result;
use godot::prelude::*;
use knack_data::channels::Channel;

/// A reward node's part in its agent's episodes.
pub trait Part {
    fn channel(&self) -> Channel;

    /// What keeps the node from working.
    fn problems(&self) -> Vec<String>;

    /// False for a node that only describes its channel, which wins over what the others imply.
    fn pays(&self) -> bool {
        true
    }

    fn can_succeed(&self) -> bool {
        false
    }

    /// Whether it may depend on overlaps or contacts, which the engine reports late.
    fn watches_physics(&self) -> bool {
        false
    }

    fn as_verifier(&self) -> Option<&Verifier> {
        None
    }

    /// After `_reset`, once physics has caught up.
    fn begin_episode(&self, _agent: &Agent) -> Result<()> {
        Ok(())
    }

    /// Once for each decision, when its time is over.
    fn review_decision(&self, _agent: &Agent) -> Result<()> {
        Ok(())
    }

    /// For one that watches physics, when the last tick of an episode has been reported.
    fn review_late_touch(&self, _agent: &Agent) -> Result<()> {
        Ok(())
    }

    /// Its signal was emitted, with these objects among the arguments.
    fn hear(&self, _agent: &Agent, _objects: &[InstanceId]) -> Result<()> {
        Ok(())
    }
}
