//! Watches a signal or a condition for one node, and pays when it comes.

use super::condition::Condition;
use super::node::{agent_of, not_finite};
use super::source::{Source, asks_for_touch, may_report_touches};
use crate::agent::{Agent, RewardTerm};
use crate::attached::{Link, picked_or_body, suggest};
use anyhow::Result;
use godot::obj::{Bounds, bounds};
use godot::prelude::*;
use godot::register::info::PropertyInfo;
use knack_data::channels::Channel;
use knack_data::rollout::Outcome;
use knack_infer::names;
use std::cell::{Cell, RefCell};

#[derive(Clone, Copy, PartialEq)]
pub enum Payout {
    EachTime { ends_as_success: Option<bool> },
    Once,
    Rule { fails: bool },
}

/// A node's properties at one moment.
pub struct WatchConfig {
    pub source: Link,
    pub signal: GString,
    pub only_for: Link,
    pub condition: GString,
    /// For a rule, the penalty.
    pub amount: f64,
    pub payout: Payout,
}

pub trait Watching: GodotClass + Bounds<Declarer = bounds::DeclUser> + Inherits<Node> {
    fn config(&self) -> WatchConfig;
    fn channel(&self) -> Channel;
}

impl WatchConfig {
    pub fn problems(&self, node: &Gd<Node>, channel: &Channel) -> Vec<String> {
        let is_rule = matches!(self.payout, Payout::Rule { .. });
        let watched = match picked_or_body(self.source, node) {
            None => Some("source is empty, or its node is missing; pick the node to watch.".into()),
            Some(_) if self.signal.is_empty() => (self.condition.is_empty())
                .then(|| "It watches nothing; set signal_name or condition.".into()),
            Some(source) => (!source.has_signal(&StringName::from(&self.signal))).then(|| {
                let known = signals_of(&source);
                let known = known.iter().map(String::as_str);
                let unknown = names::unknown("signal", &self.signal.to_string(), known);
                format!("signal_name is not a signal of {}: {unknown}.", source.get_name())
            }),
        };
        let amount = match is_rule && self.amount < 0.0 {
            true => Some("penalty is negative, which would pay for breaking the rule.".into()),
            false => not_finite(if is_rule { "penalty" } else { "amount" }, self.amount, channel),
        };
        [watched, Condition::problem(&self.condition), amount].into_iter().flatten().collect()
    }

    pub fn suggest_signals(&self, node: &Gd<Node>, property: &mut PropertyInfo) {
        if property.property_name == "signal_name"
            && let Some(source) = picked_or_body(self.source, node)
        {
            suggest(property, &signals_of(&source));
        }
    }
}

fn signals_of(source: &Gd<Node>) -> Vec<String> {
    source.get_signal_list().iter_shared().map(|signal| signal.at("name").to_string()).collect()
}

/// Undone when dropped, unless the source went first.
struct Connection {
    source: Link,
    signal: StringName,
    callable: Callable,
}

impl Connection {
    fn new(mut source: Gd<Node>, signal: StringName, listener: InstanceId) -> Self {
        let callable = Callable::from_sync_fn("hear", move |arguments: &[&Variant]| {
            let objects: Vec<_> = arguments.iter().filter_map(|it| it.object_id()).collect();
            if crate::engine::is_main_thread() {
                return tell(listener, &objects);
            }
            Callable::from_sync_fn("hear", move |_| tell(listener, &objects)).call_deferred(&[]);
        });
        source.connect(&signal, &callable);
        Self { source: Link(Some(source.instance_id())), signal, callable }
    }
}

fn tell(listener: InstanceId, objects: &[InstanceId]) {
    if let Some(agent) = Link(Some(listener)).in_tree().and_then(|node| agent_of(&node)) {
        agent.pass_signal(listener, objects);
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Some(mut source) = self.source.node()
            && source.is_connected(&self.signal, &self.callable)
        {
            source.disconnect(&self.signal, &self.callable);
        }
    }
}

pub struct Listener<T: Watching> {
    node: Gd<T>,
    source: Source,
    channel: RefCell<GString>,
    connection: RefCell<Option<Connection>>,
    condition: RefCell<Option<Condition>>,
    has_paid: Cell<bool>,
    /// Whether the condition held after the decision before.
    was_holding: Cell<bool>,
}

impl<T: Watching> Listener<T> {
    pub fn new(node: Gd<T>) -> Self {
        let source = Source::of(&node.clone().upcast());
        let (channel, connection, condition, has_paid, was_holding) = Default::default();
        Self { node, source, channel, connection, condition, has_paid, was_holding }
    }

    fn config(&self) -> WatchConfig {
        let config = self.node.bind().config();
        WatchConfig { source: self.source.resolve(config.source), ..config }
    }

    /// Follows a source or signal that a script has changed.
    fn connect(&self, config: &WatchConfig) {
        let mut connection = self.connection.borrow_mut();
        let signal = StringName::from(&config.signal);
        if connection.as_ref().is_some_and(|it| it.source == config.source && it.signal == signal) {
            return;
        }
        let source = config.source.node().filter(|source| source.has_signal(&signal));
        *connection = source.map(|source| Connection::new(source, signal, self.node.instance_id()));
    }

    /// True for no condition.
    fn holds(&self, config: &WatchConfig) -> Result<bool> {
        let condition = Condition::kept(self.condition.take(), &config.condition)?;
        self.condition.replace(condition.clone());
        condition.map_or(Ok(true), |condition| condition.holds(config.source, self.source.body))
    }

    fn pay(&self, agent: &Agent, config: &WatchConfig, is_new: bool) -> Result<()> {
        let channel = self.channel.borrow().clone();
        match config.payout {
            Payout::Once if self.has_paid.replace(true) => {}
            Payout::Once => agent.pay(config.amount, 0.0, channel)?,
            Payout::EachTime { ends_as_success } => {
                agent.pay(config.amount, 0.0, channel)?;
                match ends_as_success {
                    Some(true) => agent.end(Outcome::Ended, true),
                    Some(false) => agent.disqualify(),
                    None => {}
                }
            }
            Payout::Rule { fails } => {
                agent.count_violations(&channel, is_new.into());
                agent.pay(-config.amount, 0.0, channel)?;
                if fails {
                    agent.disqualify();
                }
            }
        }
        Ok(())
    }
}

impl<T: Watching> RewardTerm for Listener<T> {
    fn channel(&self) -> Channel {
        self.node.bind().channel()
    }

    fn problems(&self) -> Vec<String> {
        self.node.bind().config().problems(&self.node.clone().upcast(), &self.channel())
    }

    fn can_succeed(&self) -> bool {
        self.node.bind().config().payout == Payout::EachTime { ends_as_success: Some(true) }
    }

    fn watches_physics(&self) -> bool {
        let config = self.config();
        match config.signal.is_empty() {
            true => asks_for_touch(&config.condition),
            false => may_report_touches(config.source),
        }
    }

    fn review_late_touch(&self, agent: &Agent) -> Result<()> {
        match self.config().signal.is_empty() && !self.was_holding.get() {
            true => self.review_decision(agent),
            false => Ok(()),
        }
    }

    fn begin_episode(&self, agent: &Agent) -> Result<()> {
        let (config, channel) = (self.config(), GString::from(&self.channel().name));
        self.connect(&config);
        if let Payout::Rule { .. } = config.payout {
            // A rule that was kept is reported too.
            agent.count_violations(&channel, 0);
        }
        self.channel.replace(channel);
        self.has_paid.set(false);
        self.was_holding.set(false);
        Ok(())
    }

    fn review_decision(&self, agent: &Agent) -> Result<()> {
        let config = self.config();
        if !config.signal.is_empty() {
            self.connect(&config);
        } else if !config.condition.is_empty() {
            let holds = self.holds(&config)?;
            let was_holding = self.was_holding.replace(holds);
            if holds {
                self.pay(agent, &config, !was_holding)?;
            }
        }
        Ok(())
    }

    fn hear(&self, agent: &Agent, objects: &[InstanceId]) -> Result<()> {
        let config = self.config();
        let is_meant = config.only_for.0.is_none_or(|wanted| objects.contains(&wanted));
        if is_meant && self.holds(&config)? { self.pay(agent, &config, true) } else { Ok(()) }
    }
}
