//! The nodes that pay an agent with no code. They keep settings; the agent says when they act.
//!
//! A condition or a signal may run any script, so no node is bound across one.

#[macro_use]
mod node;
mod approach;
mod channel;
mod condition;
mod events;
mod listener;
mod source;
mod verifier;
