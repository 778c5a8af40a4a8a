//! An agent's reward nodes: when they act, and what they may do to it.

use super::{Agent, Phase};
use crate::rewards::{Member, Verifier, VerifierMoment};
use anyhow::{Result, bail, ensure};
use godot::prelude::*;
use knack_data::channels::Channel;
use knack_data::rollout::Outcome;
use knack_infer::goal;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

#[derive(Default)]
pub(super) struct Members {
    /// Replaced as a whole, since a node may come or go while others act.
    all: RefCell<Rc<[Rc<Member>]>>,
    episode: Cell<Standing>,
}

#[derive(Clone, Copy, Default)]
struct Standing {
    /// The decisions that the nodes have reviewed.
    reviewed: u64,
    verdict: Option<bool>,
    was_claimed: bool,
    is_disqualified: bool,
    is_settled: bool,
}

impl Members {
    fn get(&self) -> Rc<[Rc<Member>]> {
        self.all.borrow().clone()
    }

    fn change<T>(&self, change: impl FnOnce(&mut Standing) -> T) -> T {
        let mut standing = self.episode.get();
        let result = change(&mut standing);
        self.episode.set(standing);
        result
    }

    fn moments(&self) -> Vec<VerifierMoment> {
        self.get().iter().filter_map(|member| Some(member.part.as_verifier()?.moment())).collect()
    }

    /// Whether `check` is true of every verifier.
    fn all_verifiers(&self, check: impl Fn(&Verifier) -> Result<bool>) -> Result<bool> {
        for member in self.get().iter() {
            if member.run(|part| part.as_verifier().map(&check).transpose())? == Some(false) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Agent {
    pub fn admit(&self, member: Member) {
        let all = self.members.get().iter().cloned().chain([Rc::new(member)]).collect();
        self.members.all.replace(all);
        // The next seat will declare its channel.
        self.state.borrow_mut().seat = None;
    }

    pub fn dismiss(&self, id: InstanceId) {
        let all = self.members.get();
        all.iter().filter(|member| member.id == id).for_each(|member| member.has_left.set(true));
        self.members.all.replace(all.iter().filter(|member| member.id != id).cloned().collect());
    }

    /// Every channel of its nodes, and whether a node pays into it.
    pub fn declared_channels(&self) -> Result<Vec<(Channel, bool)>> {
        let all = self.members.get();
        let (payers, descriptions): (Vec<_>, Vec<_>) = all.iter().partition(|it| it.part.pays());
        let mut channels: Vec<(Channel, bool)> = Vec::new();
        for member in descriptions.iter().chain(&payers) {
            member.run(|part| {
                let channel = part.channel();
                let name = &channel.name;
                ensure!(
                    name != goal::CHANNEL || !self.has_goal(),
                    "channel {name:?} belongs to the HerGoalEnv, whose reward is fixed; use another"
                );
                match channels.iter().position(|(known, _)| known.name == *name) {
                    None => channels.push((channel, part.pays())),
                    Some(_) if !part.pays() => bail!("another node describes channel {name:?} too"),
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
        self.members.get().iter().any(|member| member.part.can_succeed())
    }

    /// The action by which it claims success, if a verifier gives it one.
    pub fn done_action(&self) -> Option<String> {
        self.members.moments().into_iter().find_map(|moment| match moment {
            VerifierMoment::OnClaim(action) => Some(action),
            _ => None,
        })
    }

    pub fn count_violations(&self, channel: &GString, count: u64) {
        *self.state.borrow_mut().ledger.violations.entry(channel.to_string()).or_default() += count;
    }

    /// Ends the episode as a failure that no verifier overturns.
    pub fn disqualify(&self) {
        self.members.change(|standing| standing.is_disqualified = true);
        self.end(Outcome::Ended, false);
    }

    pub fn pass_signal(&self, listener: InstanceId, objects: &[InstanceId]) {
        if self.is_earning()
            && let Some(member) = self.members.get().iter().find(|member| member.id == listener)
            && (!self.is_overtime() || (self.is_hearing_reports() && member.watches_physics()))
        {
            self.attempt(|agent| member.run(|part| part.hear(agent, objects)));
        }
    }

    pub(super) fn watches_physics(&self) -> bool {
        self.members.get().iter().any(|member| member.watches_physics())
    }

    /// As an episode that has waited for physics closes. A touch can turn a verdict only to a pass,
    /// since the game may have moved the body away by now.
    pub fn review_late_touches(&self, now: u64) -> Result<()> {
        let Phase::Over { outcome, tick, .. } = self.phase.get() else { return Ok(()) };
        if tick >= now {
            return Ok(());
        }
        let mut watchers = self.members.get().to_vec();
        watchers.retain(|member| member.watches_physics());
        watchers.iter().try_for_each(|member| member.run(|part| part.review_late_touch(self)))?;
        let Standing { verdict, was_claimed, is_disqualified, .. } = self.members.episode.get();
        let is_unclaimed = outcome == Outcome::Truncated && self.done_action().is_some();
        if verdict == Some(false)
            && !(is_disqualified || is_unclaimed)
            && watchers.iter().any(|member| member.part.as_verifier().is_some())
            && self.members.all_verifiers(Verifier::passes)?
        {
            self.members.change(|standing| standing.verdict = Some(true));
            self.members.all_verifiers(|it| it.pay_difference(self, was_claimed).map(|()| true))?;
            if self.members.moments().contains(&VerifierMoment::AsSoonAsItHolds) {
                self.end_by_late_touch(true);
            }
        }
        self.settle()
    }

    pub(super) fn begin_members(&self) -> Result<()> {
        self.members.episode.take();
        self.members.get().iter().try_for_each(|member| member.begin_episode(self))
    }

    /// Lets the nodes pay for the last decision, unless they have.
    fn review(&self) -> Result<()> {
        let length = self.state.borrow().length;
        if self.members.change(|it| std::mem::replace(&mut it.reviewed, length)) == length {
            return Ok(());
        }
        self.members.get().iter().try_for_each(|member| match member.has_begun() {
            true => member.run(|part| part.review_decision(self)),
            false => member.begin_episode(self),
        })
    }

    /// Before each decision. It may end the episode.
    pub(super) fn review_decision(&self) -> Result<()> {
        self.review()?;
        if self.state.borrow().length > 0
            && self.members.moments().contains(&VerifierMoment::AsSoonAsItHolds)
            && self.is_running()
            && self.members.all_verifiers(Verifier::passes)?
        {
            self.members.change(|standing| standing.verdict = Some(true));
            self.end(Outcome::Ended, true);
        }
        Ok(())
    }

    /// Verifies a claim against the state in which it was made.
    pub(super) fn hear_claim(&self) -> Result<()> {
        let verdict = Some(self.members.all_verifiers(Verifier::passes)?);
        self.members.change(|standing| (standing.verdict, standing.was_claimed) = (verdict, true));
        Ok(())
    }

    /// As the episode ends: pays what is left to pay, and lets the verifiers have the last word.
    pub(super) fn settle(&self) -> Result<()> {
        if !self.members.change(|standing| std::mem::replace(&mut standing.is_settled, true)) {
            self.review()?;
            self.give_verdict()?;
        }
        let Standing { verdict, is_disqualified, .. } = self.members.episode.get();
        if let Phase::Over { outcome, success, tick } = self.phase.get() {
            let success = verdict.unwrap_or(success) && !is_disqualified;
            self.phase.set(Phase::Over { outcome, success, tick });
        }
        Ok(())
    }

    fn give_verdict(&self) -> Result<()> {
        if self.members.moments().is_empty() {
            return Ok(());
        }
        let Standing { verdict, was_claimed, is_disqualified, .. } = self.members.episode.get();
        let is_cut = matches!(self.phase.get(), Phase::Over { outcome: Outcome::Truncated, .. });
        let has_passed = match verdict {
            _ if is_disqualified => false,
            Some(verdict) => verdict,
            None if is_cut && self.done_action().is_some() => false,
            None => self.members.all_verifiers(Verifier::passes)?,
        };
        self.members.change(|standing| standing.verdict = Some(has_passed));
        let pay = |verifier: &Verifier| verifier.pay(self, has_passed, was_claimed).map(|()| true);
        self.members.all_verifiers(pay).map(drop)
    }
}
