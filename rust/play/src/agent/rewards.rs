//! An agent's reward nodes: when they act, and what they may do to it.

use super::reward_term::{RewardNode, RewardTerm, Timing, Verifier};
use super::{Agent, Phase};
use anyhow::{Result, bail, ensure};
use godot::prelude::*;
use knack_data::channels::Channel;
use knack_data::rollout::Outcome;
use knack_infer::goal;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

#[derive(Default)]
pub(super) struct RewardNodes {
    /// Replaced as a whole, since a node may come or go while others act.
    all: RefCell<Rc<[Rc<RewardNode>]>>,
    episode: Cell<Verification>,
}

/// How far the verifiers are with the episode.
#[derive(Clone, Copy, Default)]
struct Verification {
    /// The decisions that the nodes have reviewed.
    reviewed: u64,
    verdict: Option<bool>,
    was_claimed: bool,
    is_disqualified: bool,
    is_settled: bool,
}

impl RewardNodes {
    fn get(&self) -> Rc<[Rc<RewardNode>]> {
        self.all.borrow().clone()
    }

    fn change<T>(&self, change: impl FnOnce(&mut Verification) -> T) -> T {
        let mut verification = self.episode.get();
        let result = change(&mut verification);
        self.episode.set(verification);
        result
    }

    fn timings(&self) -> Vec<Timing> {
        self.get().iter().filter_map(|node| Some(node.term.as_verifier()?.timing())).collect()
    }

    /// Whether `check` is true of every verifier.
    fn all_verifiers(&self, check: impl Fn(&dyn Verifier) -> Result<bool>) -> Result<bool> {
        for node in self.get().iter() {
            if node.run(|term| term.as_verifier().map(&check).transpose())? == Some(false) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Agent {
    pub fn add_reward_node(&self, node: &Gd<Node>, term: Box<dyn RewardTerm>) {
        let node = RewardNode::new(node, term);
        let all = self.reward_nodes.get().iter().cloned().chain([Rc::new(node)]).collect();
        self.reward_nodes.all.replace(all);
        // The next assignment will declare its channel.
        self.state.borrow_mut().assignment = None;
    }

    pub fn remove_reward_node(&self, id: InstanceId) {
        let all = self.reward_nodes.get();
        all.iter().filter(|node| node.id == id).for_each(|node| node.has_left.set(true));
        self.reward_nodes.all.replace(all.iter().filter(|node| node.id != id).cloned().collect());
    }

    /// Every channel of its nodes, and whether a node pays into it.
    pub fn declared_channels(&self) -> Result<Vec<(Channel, bool)>> {
        let all = self.reward_nodes.get();
        let (payers, descriptions): (Vec<_>, Vec<_>) = all.iter().partition(|it| it.term.pays());
        let mut channels: Vec<(Channel, bool)> = Vec::new();
        for node in descriptions.iter().chain(&payers) {
            node.run(|term| {
                let channel = term.channel();
                let name = &channel.name;
                ensure!(
                    name != goal::CHANNEL || !self.has_goal(),
                    "channel {name:?} belongs to the HerGoalEnv, whose reward is fixed; use another"
                );
                match channels.iter().position(|(known, _)| known.name == *name) {
                    None => channels.push((channel, term.pays())),
                    Some(_) if !term.pays() => bail!("another node describes channel {name:?} too"),
                    Some(at) => {
                        let (known, kind) = (channels[at].0.kind, channel.kind);
                        ensure!(
                            at < descriptions.len() || known == kind,
                            "channel {name:?} is of the kind {} here but {} in another node; use two channels, or describe it with a KnackRewardChannel",
                            kind.name(),
                            known.name()
                        );
                        channels[at].1 = true;
                    }
                }
                Ok(())
            })?;
        }
        Ok(channels)
    }

    pub fn has_node_for_success(&self) -> bool {
        self.reward_nodes.get().iter().any(|node| node.term.can_succeed())
    }

    /// The action by which it claims success, if a verifier gives it one.
    pub fn done_action(&self) -> Option<String> {
        self.reward_nodes.timings().into_iter().find_map(|timing| match timing {
            Timing::OnClaim(action) => Some(action),
            _ => None,
        })
    }

    pub fn count_violations(&self, channel: &GString, count: u64) {
        *self.state.borrow_mut().ledger.violations.entry(channel.to_string()).or_default() += count;
    }

    /// Ends the episode as a failure that no verifier overturns.
    pub fn disqualify(&self) {
        self.reward_nodes.change(|verification| verification.is_disqualified = true);
        self.end(Outcome::Ended, false);
    }

    pub fn pass_signal(&self, listener: InstanceId, objects: &[InstanceId]) {
        if self.is_earning()
            && let Some(node) = self.reward_nodes.get().iter().find(|node| node.id == listener)
            && (!self.awaits_late_touches()
                || (self.is_hearing_reports() && node.watches_physics()))
        {
            self.attempt(|agent| node.run(|term| term.hear(agent, objects)));
        }
    }

    pub(super) fn watches_physics(&self) -> bool {
        self.reward_nodes.get().iter().any(|node| node.watches_physics())
    }

    /// As an episode that has waited for physics closes. A touch can turn a verdict only to a pass,
    /// since the game may have moved the body away by now.
    pub fn review_late_touches(&self, now: u64) -> Result<()> {
        let Phase::Over { outcome, tick, .. } = self.phase.get() else { return Ok(()) };
        if tick >= now {
            return Ok(());
        }
        let mut watchers = self.reward_nodes.get().to_vec();
        watchers.retain(|node| node.watches_physics());
        watchers.iter().try_for_each(|node| node.run(|term| term.review_late_touch(self)))?;
        let Verification { verdict, was_claimed, is_disqualified, .. } =
            self.reward_nodes.episode.get();
        let is_unclaimed = outcome == Outcome::Truncated && self.done_action().is_some();
        if verdict == Some(false)
            && !(is_disqualified || is_unclaimed)
            && watchers.iter().any(|node| node.term.as_verifier().is_some())
            && self.reward_nodes.all_verifiers(|it| it.passes())?
        {
            self.reward_nodes.change(|verification| verification.verdict = Some(true));
            self.reward_nodes
                .all_verifiers(|it| it.pay_difference(self, was_claimed).map(|()| true))?;
            if self.reward_nodes.timings().contains(&Timing::AsSoonAsItHolds) {
                self.end_by_late_touch(true);
            }
        }
        self.settle()
    }

    pub(super) fn begin_rewards(&self) -> Result<()> {
        self.reward_nodes.episode.take();
        self.reward_nodes.get().iter().try_for_each(|node| node.begin_episode(self))
    }

    /// Lets the nodes pay for the last decision, unless they have.
    fn review(&self) -> Result<()> {
        let length = self.state.borrow().length;
        if self.reward_nodes.change(|it| std::mem::replace(&mut it.reviewed, length)) == length {
            return Ok(());
        }
        self.reward_nodes.get().iter().try_for_each(|node| match node.has_begun() {
            true => node.run(|term| term.review_decision(self)),
            false => node.begin_episode(self),
        })
    }

    /// Before each decision. It may end the episode.
    pub(super) fn review_decision(&self) -> Result<()> {
        self.review()?;
        if self.state.borrow().length > 0
            && self.reward_nodes.timings().contains(&Timing::AsSoonAsItHolds)
            && self.is_running()
            && self.reward_nodes.all_verifiers(|it| it.passes())?
        {
            self.reward_nodes.change(|verification| verification.verdict = Some(true));
            self.end(Outcome::Ended, true);
        }
        Ok(())
    }

    /// Verifies a claim against the state in which it was made.
    pub(super) fn hear_claim(&self) -> Result<()> {
        let verdict = Some(self.reward_nodes.all_verifiers(|it| it.passes())?);
        self.reward_nodes.change(|verification| {
            (verification.verdict, verification.was_claimed) = (verdict, true)
        });
        Ok(())
    }

    /// As the episode ends: pays what is left to pay, and lets the verifiers have the last word.
    pub(super) fn settle(&self) -> Result<()> {
        if !self
            .reward_nodes
            .change(|verification| std::mem::replace(&mut verification.is_settled, true))
        {
            self.review()?;
            self.give_verdict()?;
        }
        let Verification { verdict, is_disqualified, .. } = self.reward_nodes.episode.get();
        if let Phase::Over { outcome, success, tick } = self.phase.get() {
            let success = verdict.unwrap_or(success) && !is_disqualified;
            self.phase.set(Phase::Over { outcome, success, tick });
        }
        Ok(())
    }

    fn give_verdict(&self) -> Result<()> {
        if self.reward_nodes.timings().is_empty() {
            return Ok(());
        }
        let Verification { verdict, was_claimed, is_disqualified, .. } =
            self.reward_nodes.episode.get();
        let is_cut = matches!(self.phase.get(), Phase::Over { outcome: Outcome::Truncated, .. });
        let has_passed = match verdict {
            _ if is_disqualified => false,
            Some(verdict) => verdict,
            None if is_cut && self.done_action().is_some() => false,
            None => self.reward_nodes.all_verifiers(|it| it.passes())?,
        };
        self.reward_nodes.change(|verification| verification.verdict = Some(has_passed));
        let pay =
            |verifier: &dyn Verifier| verifier.pay(self, has_passed, was_claimed).map(|()| true);
        self.reward_nodes.all_verifiers(pay).map(drop)
    }
}
