//! Finds the scripts and nodes that a run spends most time on.
//!
//! Godot processes nodes by priority, and then in the order of the tree. So a hidden first child of the
//! same priority comes right after its parent, and the time since the last such probe is the parent's.
//! The probes are there for one tick now and then, so they cost little and change nothing.

use godot::classes::node::{InternalMode, ProcessThreadGroup};
use godot::prelude::*;
use knack_play::attached::{Link, agent_node};
use knack_play::{engine, node_times};
use serde::Serialize;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::Instant;

/// The ticks between two samples, at first and later. Primes, so that no decision period is favoured.
const STRIDES: [u64; 2] = [211, 1009];
const EARLY_SAMPLES: u32 = 40;
const FEWEST_SAMPLES: u32 = 10;
const MOST_NAMED: usize = 3;
const LEAST_SHARE: f64 = 0.05;

thread_local! {
    static LAST_PROBE: Cell<Option<Instant>> = const { Cell::new(None) };
}

#[derive(GodotClass)]
#[class(init, internal, base = Node)]
struct KnackProbe {
    /// The one with none comes before all others.
    watched: Option<InstanceId>,
}

#[godot_api]
impl INode for KnackProbe {
    fn physics_process(&mut self, _delta: f64) {
        self.read_clock();
    }

    fn process(&mut self, _delta: f64) {
        self.read_clock();
    }
}

impl KnackProbe {
    fn read_clock(&self) {
        let now = Instant::now();
        if let Some((node, last)) = self.watched.zip(LAST_PROBE.replace(Some(now))) {
            node_times::add(node, now - last);
        }
    }
}

/// All nodes with one script, or with none of one class and from one scene file.
#[derive(Clone, Default, Serialize)]
pub struct Cost {
    pub name: String,
    /// The most that took time in one tick.
    pub nodes: usize,
    /// The path of one of them.
    pub example: String,
    pub seconds: f64,
    /// Whether that one is an agent, its body or under it.
    #[serde(skip)]
    pub is_needed: bool,
    /// In one sample. It is left out, since the system may have run another program then.
    #[serde(skip)]
    longest: f64,
}

#[derive(Default)]
pub struct Profiler {
    ticks: u64,
    since_sample: u64,
    samples: u32,
    probes: Vec<Link>,
    /// With the seconds of the samples alone.
    costs: BTreeMap<String, Cost>,
}

impl Profiler {
    /// Call once in each tick. A node that is added during a tick is not processed until the next.
    pub fn tick(&mut self) {
        (self.ticks, self.since_sample) = (self.ticks + 1, self.since_sample + 1);
        match STRIDES[usize::from(self.samples >= EARLY_SAMPLES)] - self.since_sample {
            2 => self.place_probes(),
            1 => node_times::start(),
            0 => {
                (self.since_sample, self.samples) = (0, self.samples + 1);
                self.add_sample();
                self.remove_probes();
            }
            _ => {}
        }
    }

    /// For a run of this many seconds.
    pub fn costliest(&self, seconds: f64) -> Vec<Cost> {
        if self.samples < FEWEST_SAMPLES {
            return Vec::new();
        }
        let scale = self.ticks as f64 / f64::from(self.samples - 1);
        let whole = |it: &Cost| Cost { seconds: scale * (it.seconds - it.longest), ..it.clone() };
        let mut costs = Vec::from_iter(self.costs.values().map(whole));
        costs.retain(|cost| cost.seconds >= LEAST_SHARE * seconds);
        costs.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        costs.truncate(MOST_NAMED);
        costs
    }

    fn place_probes(&mut self) {
        let Some(root) = engine::root() else { return };
        // After Knack's own work in the tick.
        self.place(&root, None, [Some(i32::MIN + 1); 2]);
        let mut open = Vec::from_iter(root.get_children().iter_shared());
        while let Some(node) = open.pop() {
            if node.get_process_thread_group() != ProcessThreadGroup::INHERIT {
                continue;
            }
            open.extend(node.get_children().iter_shared());
            let priorities = [
                (node.is_physics_processing() || node.is_physics_processing_internal())
                    .then(|| node.get_physics_process_priority()),
                (node.is_processing() || node.is_processing_internal())
                    .then(|| node.get_process_priority()),
            ];
            if priorities != [None; 2] {
                self.place(&node, Some(node.instance_id()), priorities);
            }
        }
    }

    fn place(
        &mut self,
        parent: &Gd<Node>,
        watched: Option<InstanceId>,
        [in_tick, in_frame]: [Option<i32>; 2],
    ) {
        let mut probe = Gd::from_object(KnackProbe { watched }).upcast::<Node>();
        probe.set_physics_process_priority(in_tick.unwrap_or(0));
        probe.set_process_priority(in_frame.unwrap_or(0));
        unnoticed(parent.clone(), |mut parent| {
            parent.add_child_ex(&probe).internal(InternalMode::FRONT).done()
        });
        probe.set_physics_process(in_tick.is_some());
        probe.set_process(in_frame.is_some());
        self.probes.push(Link::to(Some(probe)));
    }

    fn remove_probes(&mut self) {
        for probe in self.probes.drain(..).filter_map(Link::node) {
            probe
                .get_parent()
                .into_iter()
                .for_each(|it| unnoticed(it, |mut it| it.remove_child(&probe)));
            probe.free();
        }
    }

    fn add_sample(&mut self) {
        let mut of_nodes = BTreeMap::<_, f64>::new();
        for (id, time) in node_times::stop() {
            *of_nodes.entry(id).or_default() += time.as_secs_f64();
        }
        let mut sample = BTreeMap::<String, (Vec<Gd<Node>>, f64)>::new();
        for (id, seconds) in of_nodes {
            let Some(node) = Link(Some(id)).in_tree() else { continue };
            let (nodes, sum) = sample.entry(name_of(&node)).or_default();
            nodes.push(node);
            *sum += seconds;
        }
        for (name, (nodes, seconds)) in sample {
            let first = || Cost {
                name: name.clone(),
                example: path_of(&nodes[0]),
                is_needed: belongs_to_agent(&nodes[0]),
                ..Cost::default()
            };
            let cost = self.costs.entry(name.clone()).or_insert_with(first);
            (cost.nodes, cost.longest) = (cost.nodes.max(nodes.len()), cost.longest.max(seconds));
            cost.seconds += seconds;
        }
    }
}

impl Drop for Profiler {
    /// Any probes go with the tree, which may be closing now.
    fn drop(&mut self) {
        node_times::stop();
    }
}

/// The game's scripts must not hear of a probe.
fn unnoticed(parent: Gd<Node>, change: impl FnOnce(Gd<Node>)) {
    let tree = engine::scene_tree().map(Gd::upcast::<Object>);
    let mut emitters = Vec::from_iter(tree.into_iter().chain([parent.clone().upcast()]));
    emitters.retain(|it| !it.is_blocking_signals());
    emitters.iter_mut().for_each(|it| it.set_block_signals(true));
    change(parent);
    emitters.iter_mut().for_each(|it| it.set_block_signals(false));
}

fn belongs_to_agent(node: &Gd<Node>) -> bool {
    agent_node(node).is_some()
        || engine::descendants(node).iter().chain([node]).any(|it| it.is_class("RLAgent"))
}

fn name_of(node: &Gd<Node>) -> String {
    if let Some(script) = node.get_script() {
        return script.get_path().get_file().to_string();
    }
    let scene = node.get_owner().map(|it| it.get_scene_file_path()).filter(|it| !it.is_empty());
    let class = node.get_class();
    scene.map_or(class.to_string(), |scene| format!("{class} in {}", scene.get_file()))
}

/// As the Scene dock has it, also for a node in a tiler's copy.
fn path_of(node: &Gd<Node>) -> String {
    let owners = std::iter::successors(node.get_owner(), |it| it.get_owner());
    let top = owners.last().or_else(engine::current_scene).filter(|top| top.is_ancestor_of(node));
    top.map_or_else(|| node.get_name().to_string(), |top| top.get_path_to(node).to_string())
}
