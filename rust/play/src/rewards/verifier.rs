//! `KnackVerifier`.

use super::condition::Condition;
use super::node::{channel_named, not_finite};
use super::source::{Source, asks_for_touch};
use crate::agent::{Agent, RewardTerm, Timing, Verifier};
use crate::attached::{Link, Payer, picked_or_body};
use crate::script_errors::call_hook;
use crate::scripts;
use anyhow::{Result, anyhow};
use godot::prelude::*;
use knack_data::channels::{Channel, Kind};
use std::cell::RefCell;

const HOOK: &str = "_verify";

/// Reads from the game's state whether an episode succeeded, and pays for that.
///
/// Put it under an `RLAgent`, and give it a `source` and a `condition`, or a script with
/// `_verify()`. Its verdict replaces the argument of `end_episode()`, and picks the best policy. If
/// an agent has several, all must pass. Its channel is of the kind Outcome.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackVerifier {
    /// The node whose state is read. If empty, the agent's body.
    #[export]
    source: Link,

    /// What success means: an expression on `source`, in which `body` is the agent's body, such as
    /// `overlaps_body(body)` or `coins >= 3`.
    #[export]
    condition: GString,

    /// When the verdict is given; see the constants.
    #[export(enum = (AtTheEnd = 0, AsSoonAsItHolds = 1, WhenAgentSaysDone = 2))]
    verifies: i64,

    /// With `WHEN_AGENT_SAYS_DONE`, the action by which it does. It is a `discrete(2)` that Knack
    /// adds unless `_action_space()` has it; 1 means done.
    #[export]
    #[init(val = "done".into())]
    done_action: GString,

    /// What a success earns.
    #[export]
    #[init(val = 1.0)]
    amount: f64,

    /// What any other end costs, apart from a false claim.
    #[export(range = (0.0, 10.0, 0.001, or_greater))]
    failure_penalty: f64,

    /// What it costs to say done when it is not.
    #[export(range = (0.0, 10.0, 0.001, or_greater))]
    #[init(val = 1.0)]
    false_claim_penalty: f64,

    /// The channel to pay into. If empty, this node's name in snake case.
    #[export]
    channel: GString,

    base: Base<Node>,
}

// The hook is declared for the editor's help and completion, and called by name.
#[allow(dead_code)]
#[godot_api]
impl KnackVerifier {
    /// The state is read when the game ends the episode, or time runs out.
    #[constant]
    const AT_THE_END: i64 = 0;
    /// It is also read after every decision, and a pass ends the episode.
    #[constant]
    const AS_SOON_AS_IT_HOLDS: i64 = 1;
    /// The agent gets an action that ends the episode, and its claim is verified. Running out of
    /// time is then never a success.
    #[constant]
    const WHEN_AGENT_SAYS_DONE: i64 = 2;

    /// Optional. Returns whether the task is done. If there is a `condition`, both must hold.
    #[func(virtual, gd_self)]
    fn verify(_this: Gd<Self>) -> bool {
        false
    }
}

reward_node!(KnackVerifier);

#[godot_dyn]
impl Payer for KnackVerifier {}

impl KnackVerifier {
    fn term(node: Gd<Self>) -> VerifierTerm {
        let source = Source::of(&node.clone().upcast());
        VerifierTerm { node, source, condition: RefCell::default() }
    }

    fn channel(&self) -> Channel {
        channel_named(&self.channel, &self.base(), Kind::Outcome)
    }

    fn problems(&self) -> Vec<String> {
        let unread = match self.condition.is_empty() {
            true => (!self.base().has_method(HOOK))
                .then_some("It verifies nothing; set source and condition, or write _verify()."),
            false => (picked_or_body(self.source, &self.base()).is_none())
                .then_some("source is empty, or its node is missing; pick the node to read."),
        };
        let unnamed = (self.verifies == Self::WHEN_AGENT_SAYS_DONE && self.done_action.is_empty())
            .then_some("done_action is empty; name the action.");
        let amounts = [
            ("amount", self.amount),
            ("failure_penalty", self.failure_penalty),
            ("false_claim_penalty", self.false_claim_penalty),
        ];
        let amounts = amounts.map(|(name, value)| not_finite(name, value, &self.channel()));
        let texts = [unread, unnamed].map(|text| text.map(String::from));
        texts
            .into_iter()
            .chain([Condition::problem(&self.condition)])
            .chain(amounts)
            .flatten()
            .collect()
    }
}

struct VerifierTerm {
    node: Gd<KnackVerifier>,
    source: Source,
    condition: RefCell<Option<Condition>>,
}

impl VerifierTerm {
    fn source(&self) -> Link {
        self.source.resolve(self.node.bind().source)
    }

    fn has_hook(&self) -> bool {
        let node = self.node.upcast_ref::<Object>();
        node.get_script().is_some() && node.has_method(HOOK)
    }

    fn amount(&self, has_passed: bool, was_claimed: bool) -> f64 {
        match self.node.bind() {
            node if has_passed => node.amount,
            node if was_claimed => -node.false_claim_penalty,
            node => 0.0 - node.failure_penalty,
        }
    }
}

impl Verifier for VerifierTerm {
    fn timing(&self) -> Timing {
        let node = self.node.bind();
        match node.verifies {
            KnackVerifier::AS_SOON_AS_IT_HOLDS => Timing::AsSoonAsItHolds,
            KnackVerifier::WHEN_AGENT_SAYS_DONE => Timing::OnClaim(node.done_action.to_string()),
            _ => Timing::AtTheEnd,
        }
    }

    fn passes(&self) -> Result<bool> {
        let (source, text) = (self.source(), self.node.bind().condition.clone());
        let (node, has_hook) = (self.node.clone().upcast::<Object>(), self.has_hook());
        let condition = Condition::kept(self.condition.take(), &text)?;
        self.condition.replace(condition.clone());
        let holds = condition.map_or(Ok(has_hook), |it| it.holds(source, self.source.body))?;
        if !holds || !has_hook {
            return Ok(holds);
        }
        call_hook(&node, &HOOK.into(), &[], |verdict| {
            verdict.try_to().map_err(|_| anyhow!("it must return true or false, not {verdict}"))
        })
    }

    fn pay(&self, agent: &Agent, has_passed: bool, was_claimed: bool) -> Result<()> {
        agent.pay(self.amount(has_passed, was_claimed), GString::from(&self.channel().name))
    }

    fn pay_difference(&self, agent: &Agent, was_claimed: bool) -> Result<()> {
        let amount = self.amount(true, was_claimed) - self.amount(false, was_claimed);
        agent.pay(amount, GString::from(&self.channel().name))
    }
}

impl RewardTerm for VerifierTerm {
    fn channel(&self) -> Channel {
        self.node.bind().channel()
    }

    fn problems(&self) -> Vec<String> {
        self.node.bind().problems()
    }

    fn can_succeed(&self) -> bool {
        true
    }

    fn watches_physics(&self) -> bool {
        let node = self.node.clone().upcast();
        asks_for_touch(&self.node.bind().condition) || scripts::mention(&node, "overlap")
    }

    fn as_verifier(&self) -> Option<&dyn Verifier> {
        Some(self)
    }

    fn begin_episode(&self, _agent: &Agent) -> Result<()> {
        // A source must be seen before a script empties it.
        self.source();
        Ok(())
    }
}
