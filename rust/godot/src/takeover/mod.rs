//! Runs a game that was written for Godot RL Agents: its `Sync` is put to rest, and each of its
//! controllers gets a hidden `RLAgent` that stands in for it.

mod controller;
mod node;
mod policies;
mod sync;

pub use controller::Controller;
pub use policies::with_spread;

use crate::agent::{RLAgent, Wiring};
use crate::attached::{Link, is_spatial};
use crate::{coordinator, director};
use controller::Mode;
use godot::classes::node::{InternalMode, ProcessMode};
use godot::prelude::*;
use node::KnackSync;
use policies::{Policies, Reading};
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use sync::Sync;

const GROUP: &str = "AGENT";
const DEFAULT_BEHAVIOR: &str = "shared_policy";
const DEFAULT_ACTION_REPEAT: i64 = 8;

thread_local! {
    /// Present once a command or a `KnackSync` has asked for it. Taken out while it calls scripts.
    static TAKEOVER: RefCell<Option<Takeover>> = const { RefCell::new(None) };
    static GREETING: RefCell<Option<Callable>> = const { RefCell::new(None) };
    static ARRIVALS: RefCell<Arrivals> = RefCell::default();
}

/// What is noted as nodes enter the tree, before their `_ready`.
#[derive(Default)]
struct Arrivals {
    is_watching: bool,
    syncs: Vec<Sync>,
    seen: HashSet<InstanceId>,
    /// Each controller's mode as its game had it, before it was hidden from `Sync` or handed over.
    modes: HashMap<InstanceId, Mode>,
    knack_sync: Link,
}

#[derive(Default)]
struct Takeover {
    sync: Option<Sync>,
    /// Every node of the group, with its stand-in if it has one.
    members: Vec<(Link, Link)>,
    played_by_people: Vec<Controller>,
    policies: Policies,
}

/// Starts looking out for such a game, in the tree as it is and in all that enters it.
pub fn watch() {
    if ARRIVALS.with_borrow_mut(|it| std::mem::replace(&mut it.is_watching, true)) {
        return;
    }
    TAKEOVER.set(Some(Takeover::default()));
    let Some(mut tree) = crate::scene_tree() else { return };
    let greet = Callable::from_sync_fn("Knack's takeover", |arguments| {
        arguments.iter().filter_map(|node| node.try_to().ok()).for_each(note_arrival)
    });
    tree.connect("node_added", &greet);
    GREETING.set(Some(greet));
    let nodes = tree.get_root().map(|root| root.find_children_ex("*").owned(false).done());
    nodes.iter().flat_map(Array::iter_shared).for_each(note_arrival);
}

pub fn shut_down() {
    if let Some((mut tree, greet)) = crate::scene_tree().zip(GREETING.take()) {
        tree.disconnect("node_added", &greet);
    }
    drop((TAKEOVER.take(), ARRIVALS.take()));
}

fn note_arrival(node: Gd<Node>) {
    if !crate::is_main_thread() || node.get_script().is_none() {
        return;
    }
    let is_controller = node.has_method("get_obs");
    if !is_controller && !Sync::is(&node) {
        return;
    }
    let id = node.instance_id();
    if is_controller {
        let hidden = Mode::hide(node);
        ARRIVALS.with_borrow_mut(|it| hidden.map(|mode| *it.modes.entry(id).or_insert(mode)));
    } else if ARRIVALS.with_borrow_mut(|it| it.seen.insert(id)) {
        let sync = Sync::disarm(node);
        ARRIVALS.with_borrow_mut(|it| it.syncs.push(sync));
    }
}

/// Call at the start of each tick.
pub fn adopt_newcomers() {
    let Some(mut takeover) = TAKEOVER.take() else { return };
    for mut sync in ARRIVALS.with_borrow_mut(|it| std::mem::take(&mut it.syncs)) {
        sync.relieve();
        takeover.sync = Some(sync);
    }
    takeover.follow_group();
    TAKEOVER.set(Some(takeover));
}

/// Whether there is a `Sync` at whose place in the tree the agents can be stepped.
pub fn has_place() -> bool {
    TAKEOVER
        .with_borrow(|it| it.as_ref().and_then(|it| it.sync.as_ref()).is_some_and(Sync::is_there))
}

/// `Sync` clears the `done` of a controller that a person plays, and some games wait for that.
pub fn release_people() {
    let due = TAKEOVER.with_borrow(|takeover| {
        let takeover = takeover.as_ref().filter(|it| !it.played_by_people.is_empty())?;
        let is_due = coordinator::is_on_beat(takeover.action_repeat() as u32, 0);
        is_due.then(|| takeover.played_by_people.clone())
    });
    due.iter().flatten().for_each(|controller| drop(controller.take_done()));
}

impl Takeover {
    fn action_repeat(&self) -> i64 {
        self.sync.as_ref().and_then(Sync::action_repeat).unwrap_or(DEFAULT_ACTION_REPEAT).max(1)
    }

    fn follow_group(&mut self) {
        let Some(tree) = crate::scene_tree() else { return };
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
        ARRIVALS.with_borrow_mut(|it| it.modes.retain(|id, _| id.lookup_validity()));

        group.retain(Gd::is_instance_valid);
        let is_one_behavior = group.iter().map(behavior_of).collect::<HashSet<_>>().len() == 1;
        let links: Vec<_> = group.into_iter().map(|node| Link::to(Some(node))).collect();
        for link in links.into_iter().filter(|link| !known.contains(&link.0)) {
            let Some(node) = link.in_tree() else { continue };
            let stand_in = self.adopt(node, is_one_behavior);
            self.members.push((link, stand_in));
        }
    }

    fn adopt(&mut self, node: Gd<Node>, is_one_behavior: bool) -> Link {
        // Another game may have a group of the same name.
        if !node.has_method("get_obs") && !node.has_method("set_action") {
            return Link(None);
        }
        let (id, shown) = (node.instance_id(), Mode::of(&node));
        let (mode, own) = ARRIVALS
            .with_borrow_mut(|it| (*it.modes.entry(id).or_insert(shown), it.knack_sync.in_tree()));
        let (path, behavior, mut body) =
            (node.get_path().to_string(), behavior_of(&node), body_of(&node));
        let controller = Controller::new(node, mode);
        if mode == Mode::Human {
            if let Err(error) = controller.hand_to(&director::Driver::Manual) {
                director::with(|director| director.report_fault(Some(&path), &error));
            }
            self.played_by_people.push(controller);
            return Link(None);
        }
        let own = own.map(|node| node.cast::<KnackSync>().bind().terms()).unwrap_or_default();
        let decision_period = self.action_repeat();
        let wiring = Wiring {
            control_mode: match mode {
                Mode::Onnx => RLAgent::CONTROL_INFER,
                _ => RLAgent::CONTROL_AUTO,
            },
            policy: own.policy_for(&behavior, is_one_behavior).or_else(|| {
                let model = controller.model(self.sync.as_ref())?;
                let terms = (behavior.as_str(), decision_period as u32);
                let reading = Reading {
                    sorts_actions: own.sorts_actions,
                    draws_choices: self.sync.as_ref().is_some_and(|sync| sync.draws_choices),
                };
                Some(self.policies.import(&model, &controller, terms, reading))
            }),
            behavior: behavior.as_str().into(),
            decision_period,
            max_episode_steps: 0,
            settings: own.settings,
        };
        let mut stand_in = RLAgent::standing_in_for(controller, wiring).upcast::<Node>();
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
