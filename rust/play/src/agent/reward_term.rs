//! What an agent asks of a reward node.

use super::Agent;
use anyhow::{Context, Result, bail};
use godot::prelude::*;
use knack_data::channels::Channel;
use std::cell::Cell;

/// A reward node's part in its agent's episodes. It pays with [`Agent::pay`], whose `potential` is 0
/// unless the node does potential-based shaping.
pub trait RewardTerm {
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

    fn as_verifier(&self) -> Option<&dyn Verifier> {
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

/// A reward term that says whether an episode succeeded.
pub trait Verifier {
    fn timing(&self) -> Timing;
    fn passes(&self) -> Result<bool>;
    fn pay(&self, agent: &Agent, has_passed: bool, was_claimed: bool) -> Result<()>;
    /// For a failure that has been paid for, and turns out to be a pass.
    fn pay_difference(&self, agent: &Agent, was_claimed: bool) -> Result<()>;
}

/// When a verifier is asked.
#[derive(Clone, PartialEq)]
pub enum Timing {
    AtTheEnd,
    AsSoonAsItHolds,
    /// With the action's name.
    OnClaim(String),
}

/// A reward node, as its agent keeps it.
pub(super) struct RewardNode {
    pub id: InstanceId,
    pub term: Box<dyn RewardTerm>,
    /// Kept, because messages may come after the node is freed.
    path: String,
    pub has_left: Cell<bool>,
    has_begun: Cell<bool>,
    watches_physics: Cell<bool>,
}

impl RewardNode {
    pub fn new(node: &Gd<Node>, term: Box<dyn RewardTerm>) -> Self {
        let (id, path) = (node.instance_id(), node.get_path().to_string());
        let (has_left, has_begun, watches_physics) = Default::default();
        Self { id, term, path, has_left, has_begun, watches_physics }
    }

    /// Skips a node that has left, and names the node in any error.
    pub fn run<T: Default>(&self, stage: impl FnOnce(&dyn RewardTerm) -> Result<T>) -> Result<T> {
        if self.has_left.get() {
            return Ok(T::default());
        }
        stage(&*self.term).with_context(|| self.path.clone())
    }

    /// Only the first episode must find all in place: later, what a node watches may have been used up.
    pub fn begin_episode(&self, agent: &Agent) -> Result<()> {
        self.run(|term| {
            if !self.has_begun.get()
                && let Some(problem) = term.problems().first()
            {
                bail!("{problem}");
            }
            self.has_begun.set(true);
            term.begin_episode(agent)
        })
    }

    /// It searches the source's branch, so a yes is kept. After a no, a script may yet set a source.
    pub fn watches_physics(&self) -> bool {
        let watches = || self.watches_physics.get() || self.term.watches_physics();
        self.watches_physics.set(!self.has_left.get() && watches());
        self.watches_physics.get()
    }

    pub fn has_begun(&self) -> bool {
        self.has_begun.get()
    }
}
