//! Watches a signal or a condition for one node, and pays when it comes.

use super::condition::Condition;
use super::node::not_finite;
use super::source::{
    Source, asks_for_touch, may_report_touches, names_in, signals_of_resource, signals_of_scene,
};
use crate::agent::{Agent, RewardTerm};
use crate::attached::{Link, picked_or_body, suggest};
use crate::rl_agent::agent_of;
use crate::{autoloads, instances};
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
    /// Its instances are watched in place of `source`.
    pub scene: Option<Gd<PackedScene>>,
    /// The name of the autoload that is watched in place of `source`.
    pub autoload: GString,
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
    /// The name and the signals of what is watched. A scene may have no instance yet.
    fn watched(&self, node: &Gd<Node>) -> Option<(String, Vec<String>)> {
        match &self.scene {
            None if !self.autoload.is_empty() => {
                let name = self.autoload.to_string();
                autoloads::resource(&name).map(|it| (name, signals_of_resource(it)))
            }
            Some(scene) => Some((scene.get_path().to_string(), signals_of_scene(scene))),
            None => picked_or_body(self.source, node)
                .map(|source| (source.get_name().to_string(), names_in(source.get_signal_list()))),
        }
    }

    pub fn problems(&self, node: &Gd<Node>, channel: &Channel) -> Vec<String> {
        let is_rule = matches!(self.payout, Payout::Rule { .. });
        let picked = [self.source.0.is_some(), self.scene.is_some(), !self.autoload.is_empty()];
        let watched = match self.watched(node) {
            _ if picked.iter().filter(|&&it| it).count() > 1 => {
                Some("Set only one of source, source_scene and source_autoload.".into())
            }
            None if !self.autoload.is_empty() => {
                autoloads::check(&self.autoload.to_string()).err().map(|it| it.to_string())
            }
            None => Some("source is empty, or its node is missing; pick the node to watch.".into()),
            Some(_) if self.signal.is_empty() => (self.condition.is_empty())
                .then(|| "It watches nothing; set signal_name or condition.".into()),
            Some((name, known)) => (!known.contains(&self.signal.to_string())).then(|| {
                let known = known.iter().map(String::as_str);
                let unknown = names::unknown("signal", &self.signal.to_string(), known);
                format!("signal_name is not a signal of {name}: {unknown}.")
            }),
        };
        let amount = match is_rule && self.amount < 0.0 {
            true => Some("penalty is negative, which would pay for breaking the rule.".into()),
            false => not_finite(if is_rule { "penalty" } else { "amount" }, self.amount, channel),
        };
        [watched, Condition::problem(&self.condition), amount].into_iter().flatten().collect()
    }

    pub fn suggest_signals(&self, node: &Gd<Node>, property: &mut PropertyInfo) {
        if property.property_name == "source_autoload" {
            suggest(property, &autoloads::names());
        }
        if property.property_name == "signal_name"
            && let Some((_, signals)) = self.watched(node)
        {
            suggest(property, &signals);
        }
    }
}

/// Undone when dropped, unless the source went first.
struct Connection {
    source: Link,
    signal: StringName,
    callable: Callable,
}

impl Connection {
    fn new(mut source: Gd<Node>, signal: StringName, listener: InstanceId) -> Self {
        let emitter = source.instance_id();
        let callable = for_any_thread(move |arguments: &[&Variant]| {
            let objects = arguments.iter().filter_map(|it| it.object_id());
            let objects: Vec<_> = [emitter].into_iter().chain(objects).collect();
            if crate::engine::is_main_thread() {
                return tell(listener, &objects);
            }
            for_any_thread(move |_| tell(listener, &objects)).call_deferred(&[]);
        });
        source.connect(&signal, &callable);
        Self { source: Link(Some(source.instance_id())), signal, callable }
    }
}

fn for_any_thread(hear: impl FnMut(&[&Variant]) + Send + Sync + 'static) -> Callable {
    #[cfg(not(target_family = "wasm"))]
    return Callable::from_sync_fn("hear", hear);
    #[cfg(target_family = "wasm")]
    return Callable::from_fn("hear", hear);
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
    connections: RefCell<Vec<Connection>>,
    condition: RefCell<Option<Condition>>,
    has_paid: Cell<bool>,
    /// Whether the condition held after the decision before.
    was_holding: Cell<bool>,
}

impl<T: Watching> Listener<T> {
    pub fn new(node: Gd<T>) -> Self {
        let source = Source::of(&node.clone().upcast());
        let (channel, connections, condition, has_paid, was_holding) = Default::default();
        Self { node, source, channel, connections, condition, has_paid, was_holding }
    }

    fn config(&self) -> WatchConfig {
        let config = self.node.bind().config();
        let source = match config.autoload.is_empty() {
            true => self.source.resolve(config.source),
            false => autoloads::node(&config.autoload.to_string()),
        };
        WatchConfig { source, ..config }
    }

    fn sources(&self, config: &WatchConfig) -> Vec<Link> {
        let Some(scene) = &config.scene else { return vec![config.source] };
        let instances = instances::of(scene, &self.node.clone().upcast());
        instances.into_iter().map(Some).map(Link::to).collect()
    }

    /// Follows new instances, and a source or signal that a script has changed.
    fn connect(&self, config: &WatchConfig) {
        let (sources, signal) = (self.sources(config), StringName::from(&config.signal));
        let mut connections = self.connections.borrow_mut();
        connections.retain(|it| it.signal == signal && sources.contains(&it.source));
        for source in sources {
            if !connections.iter().any(|it| it.source == source)
                && let Some(source) = source.node().filter(|source| source.has_signal(&signal))
            {
                connections.push(Connection::new(source, signal.clone(), self.node.instance_id()));
            }
        }
    }

    /// For any of `sources`. True for no condition.
    fn holds(&self, config: &WatchConfig, sources: &[Link]) -> Result<bool> {
        let condition = Condition::kept(self.condition.take(), &config.condition)?;
        self.condition.replace(condition.clone());
        let Some(condition) = condition else { return Ok(true) };
        sources.iter().try_fold(false, |holds, &source| {
            Ok(holds || condition.holds(source, self.source.body)?)
        })
    }

    fn pay(&self, agent: &Agent, config: &WatchConfig, is_new: bool) -> Result<()> {
        let channel = self.channel.borrow().clone();
        match config.payout {
            Payout::Once if self.has_paid.replace(true) => {}
            Payout::Once => agent.pay(config.amount, channel)?,
            Payout::EachTime { ends_as_success } => {
                agent.pay(config.amount, channel)?;
                match ends_as_success {
                    Some(true) => agent.end(Outcome::Ended, true),
                    Some(false) => agent.disqualify(),
                    None => {}
                }
            }
            Payout::Rule { fails } => {
                agent.count_violations(&channel, is_new.into());
                agent.pay(-config.amount, channel)?;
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
            false => config.scene.is_some() || may_report_touches(config.source),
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
            let holds = self.holds(&config, &self.sources(&config))?;
            let was_holding = self.was_holding.replace(holds);
            if holds {
                self.pay(agent, &config, !was_holding)?;
            }
        }
        Ok(())
    }

    /// `objects` are the signal's emitter, and then its arguments.
    fn hear(&self, agent: &Agent, objects: &[InstanceId]) -> Result<()> {
        let (config, Some((&emitter, objects))) = (self.config(), objects.split_first()) else {
            return Ok(());
        };
        let source = if config.scene.is_some() { Link(Some(emitter)) } else { config.source };
        let is_meant = config.only_for.0.is_none_or(|wanted| objects.contains(&wanted));
        if is_meant && self.holds(&config, &[source])? {
            self.pay(agent, &config, true)
        } else {
            Ok(())
        }
    }
}
