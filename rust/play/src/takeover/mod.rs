//! Runs a game that was written for Godot RL Agents: its `Sync` is put to rest, and each of its
//! controllers gets a hidden `RLAgent` that stands in for it.

mod node;
mod policies;
mod sync;

pub use policies::with_spread;

use crate::agent::{AgentConfig, Controller, ControllerMode, Driver, control_mode};
use crate::attached::{Link, is_spatial};
use crate::rl_agent::RLAgent;
use crate::session::{Callback, Session};
use crate::{diagnostics, engine};
use godot::classes::node::{InternalMode, ProcessMode};
use godot::prelude::*;
use node::KnackSync;
use policies::{ActionLayout, ImportedPolicies};
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use sync::Sync;

const GROUP: &str = "AGENT";
const DEFAULT_BEHAVIOR: &str = "shared_policy";
const DEFAULT_ACTION_REPEAT: i64 = 8;

#[derive(Default)]
pub struct Takeover {
    /// Whether a command or a `KnackSync` has asked for it.
    is_watching: Cell<bool>,
    arrivals: RefCell<Arrivals>,
    /// Taken out while it calls scripts.
    game: RefCell<Game>,
}

/// What is noted as nodes enter the tree, before their `_ready`.
#[derive(Default)]
struct Arrivals {
    syncs: Vec<Sync>,
    seen: HashSet<InstanceId>,
    /// Each controller's mode as its game had it, before it was hidden from `Sync` or handed over.
    modes: HashMap<InstanceId, ControllerMode>,
    knack_sync: Link,
}

/// What has been taken over.
#[derive(Default)]
struct Game {
    sync: Option<Sync>,
    /// Every node of the group, with its stand-in if it has one.
    members: Vec<(Link, Link)>,
    played_by_people: Vec<Controller>,
    policies: ImportedPolicies,
}

impl Takeover {
    /// Starts looking out for such a game, in the tree as it is and in all that enters it.
    pub fn watch(&self) {
        if !self.is_watching.replace(true) {
            engine::root().iter().flat_map(engine::descendants).for_each(|it| self.note(&it));
        }
    }

    fn note(&self, node: &Gd<Node>) {
        if node.get_script().is_none() {
            return;
        }
        let id = node.instance_id();
        if node.has_method("get_obs") {
            let hidden = ControllerMode::hide(node.clone());
            hidden.map(|mode| *self.arrivals.borrow_mut().modes.entry(id).or_insert(mode));
        } else if Sync::is(node) && self.arrivals.borrow_mut().seen.insert(id) {
            let sync = Sync::disarm(node.clone());
            self.arrivals.borrow_mut().syncs.push(sync);
        }
    }
}

impl Callback for Takeover {
    fn on_node_added(&self, _session: &Session, node: &Gd<Node>) {
        if node.clone().try_cast::<KnackSync>().is_ok() {
            self.arrivals.borrow_mut().knack_sync = Link::to(Some(node.clone()));
            self.watch();
        } else if self.is_watching.get() {
            self.note(node);
        }
    }

    fn before_tick(&self, session: &Session) {
        if !self.is_watching.get() {
            return;
        }
        let mut game = self.game.take();
        let syncs = std::mem::take(&mut self.arrivals.borrow_mut().syncs);
        for mut sync in syncs {
            sync.relieve(session.is_commanded);
            game.sync = Some(sync);
        }
        game.follow_group(&self.arrivals);
        // The agents are then stepped at the place of `Sync` in the tree.
        let has_place = game.sync.as_ref().is_some_and(Sync::is_there);
        if has_place && session.roster.agents().iter().all(|agent| agent.is_adopted()) {
            session.defer_tick();
        }
        self.game.replace(game);
    }

    /// `Sync` clears the `done` of a controller that a person plays, and some games wait for that.
    fn after_step(&self, session: &Session) {
        let people = self.game.borrow().played_by_people.clone();
        let period = || self.game.borrow().action_repeat() as u32;
        if !people.is_empty() && session.clock.starts_period(period(), 0) {
            people.iter().for_each(|controller| drop(controller.take_done()));
        }
    }

    fn on_shut_down(&self, _session: &Session) {
        drop(self.game.take());
    }
}

impl Game {
    fn action_repeat(&self) -> i64 {
        self.sync.as_ref().and_then(Sync::action_repeat).unwrap_or(DEFAULT_ACTION_REPEAT).max(1)
    }

    fn follow_group(&mut self, arrivals: &RefCell<Arrivals>) {
        let Some(tree) = engine::scene_tree() else { return };
        let is_whole = |(node, stand_in): &(Link, Link)| {
            node.in_tree().is_some() && (stand_in.0.is_none() || stand_in.in_tree().is_some())
        };
        if tree.get_node_count_in_group(GROUP) as usize == self.members.len()
            && self.members.iter().all(is_whole)
        {
            return;
        }
        let mut group: Vec<_> = tree.get_nodes_in_group(GROUP).iter_shared().collect();
        let ids: HashSet<_> = group.iter().map(|node| Some(node.instance_id())).collect();
        let leavers = self.members.extract_if(.., |it| !ids.contains(&it.0.0) || !is_whole(it));
        for stand_in in leavers.filter_map(|(_, stand_in)| stand_in.node()).collect::<Vec<_>>() {
            stand_in.free();
        }
        let known: HashSet<_> = self.members.iter().map(|(node, _)| node.0).collect();
        self.played_by_people.retain(|controller| known.contains(&controller.link().0));
        arrivals.borrow_mut().modes.retain(|id, _| id.lookup_validity());

        group.retain(Gd::is_instance_valid);
        let is_one_behavior = group.iter().map(behavior_of).collect::<HashSet<_>>().len() == 1;
        let links: Vec<_> = group.into_iter().map(|node| Link::to(Some(node))).collect();
        for link in links.into_iter().filter(|link| !known.contains(&link.0)) {
            let Some(node) = link.in_tree() else { continue };
            let stand_in = self.adopt(node, is_one_behavior, arrivals);
            self.members.push((link, stand_in));
        }
    }

    fn adopt(
        &mut self,
        node: Gd<Node>,
        is_one_behavior: bool,
        arrivals: &RefCell<Arrivals>,
    ) -> Link {
        // Another game may have a group of the same name.
        if !node.has_method("get_obs") && !node.has_method("set_action") {
            return Link(None);
        }
        let (id, shown) = (node.instance_id(), ControllerMode::of(&node));
        let mode = *arrivals.borrow_mut().modes.entry(id).or_insert(shown);
        let own = arrivals.borrow().knack_sync.in_tree();
        let (path, behavior, mut body) =
            (node.get_path().to_string(), behavior_of(&node), body_of(&node));
        let controller = Controller::new(node, mode);
        if mode == ControllerMode::Human {
            if let Err(error) = controller.hand_to(&Driver::Manual, false) {
                diagnostics::report_fault(Some(&path), &error);
            }
            self.played_by_people.push(controller);
            return Link(None);
        }
        let own = own.map(|node| node.cast::<KnackSync>().bind().config()).unwrap_or_default();
        let decision_period = self.action_repeat();
        let config = AgentConfig {
            control_mode: match mode {
                ControllerMode::Onnx => control_mode::INFER,
                _ => control_mode::AUTO,
            },
            policy: own.policy_for(&behavior, is_one_behavior).or_else(|| {
                let model = controller.model(self.sync.as_ref().and_then(|it| it.model.clone()))?;
                let layout = ActionLayout {
                    sorts_actions: own.sorts_actions,
                    draws_choices: self.sync.as_ref().is_some_and(|sync| sync.draws_choices),
                };
                Some(self.policies.import(
                    &model,
                    &controller,
                    (&behavior, decision_period as u32),
                    layout,
                ))
            }),
            behavior: behavior.as_str().into(),
            decision_period,
            max_episode_steps: 0,
            settings: own.settings,
        };
        let mut stand_in = RLAgent::standing_in_for(controller, config).upcast::<Node>();
        // Sync also asks a controller whose body is switched off.
        stand_in.set_process_mode(ProcessMode::PAUSABLE);
        if !body.is_instance_valid() {
            stand_in.free();
            return Link(None);
        }
        body.add_child_ex(&stand_in).internal(InternalMode::BACK).done();
        Link::to(Some(stand_in))
    }
}

fn behavior_of(controller: &Gd<Node>) -> String {
    let name = controller.get("policy_name");
    let name = if name.is_nil() { String::new() } else { name.to_string() };
    if name.is_empty() { DEFAULT_BEHAVIOR.into() } else { name }
}

/// What a clip should follow. Most games put the controller under its body, and some above it.
fn body_of(controller: &Gd<Node>) -> Gd<Node> {
    let is_body =
        |node: &Gd<Node>| node.is_class("PhysicsBody2D") || node.is_class("PhysicsBody3D");
    let mut within = vec![controller.clone()];
    within.extend(controller.get_children().iter_shared());
    let above = controller.get_parent().filter(is_spatial);
    within.into_iter().find(is_body).or(above).unwrap_or_else(|| controller.clone())
}
