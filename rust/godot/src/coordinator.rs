//! The hidden node that steps every agent, once per physics tick and before any script.

use crate::agent::{self, Agent};
use crate::director::{self, Driver, Seat};
use crate::stopwatch::{self, Task};
use crate::{command, recording, takeover, trainer};
use godot::classes::Engine;
use godot::classes::node::{InternalMode, ProcessMode};
use godot::prelude::*;
use knack_core::policy::Batch;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

thread_local! {
    /// In the order in which they entered the tree, which is that of their ids.
    static ROSTER: RefCell<Vec<Rc<Agent>>> = const { RefCell::new(Vec::new()) };
    static DECISIONS: Cell<u64> = const { Cell::new(0) };
    /// The engine's count of ticks when the agents were last stepped, and ours, which leaves pauses out.
    static TICKS: Cell<(Option<u64>, u64)> = const { Cell::new((None, 0)) };
    static BATCH: RefCell<Batch> = RefCell::default();
}

#[derive(GodotClass)]
#[class(init, internal, base = Node)]
struct KnackCoordinator {}

#[godot_api]
impl INode for KnackCoordinator {
    #[func(gd_self)]
    fn physics_process(_this: Gd<Self>, _delta: f64) {
        crate::tiler::tile_new_scenes();
        takeover::adopt_newcomers();
        let are_all_adopted = || ROSTER.with_borrow(|all| all.iter().all(|it| it.is_adopted()));
        if !(takeover::has_place() && are_all_adopted()) {
            tick();
        }
    }

    // As the root's last child it leaves first, while the scene is still whole.
    #[func(gd_self)]
    fn exit_tree(_this: Gd<Self>) {
        recording::flush();
        director::with(|director| director.shut_down());
        trainer::announce();
        command::shut_down();
        recording::shut_down();
        takeover::shut_down();
        ROSTER.take();
    }
}

pub fn install() {
    let Some(mut root) = crate::scene_tree().and_then(|tree| tree.get_root()) else { return };
    let mut coordinator = KnackCoordinator::new_alloc().upcast::<Node>();
    coordinator.set_name("KnackCoordinator");
    coordinator.set_process_mode(ProcessMode::ALWAYS);
    coordinator.set_physics_process_priority(i32::MIN);
    root.add_child_ex(&coordinator).internal(InternalMode::BACK).done();
}

/// Does nothing the second time in a tick.
pub fn tick() {
    let (now, (before, count)) = (Some(Engine::singleton().get_physics_frames()), TICKS.get());
    if now == before {
        return;
    }
    let is_paused = crate::scene_tree().is_some_and(|tree| tree.is_paused());
    TICKS.set((now, count + u64::from(!is_paused)));
    stopwatch::time(Task::Tick, run_tick);
}

fn run_tick() {
    let agents = agents();
    command::before_tick();
    director::with(|director| director.before_tick(&agents));
    if !command::has_concluded() {
        step(agents);
        takeover::release_people();
        command::after_step();
    }
    recording::announce();
    director::with(|director| director.after_tick());
    trainer::announce();
}

/// A clock for agents that must all decide together: whether it strikes `ahead` ticks from now.
pub fn is_on_beat(period: u32, ahead: u64) -> bool {
    (TICKS.get().1 + ahead).is_multiple_of(period.max(1).into())
}

pub fn enrol(agent: Rc<Agent>) {
    if !director::with(|director| director.is_shut_down()) {
        ROSTER.with_borrow_mut(|roster| roster.push(agent));
    }
}

/// Of all agents, since the process started.
pub fn decisions() -> u64 {
    DECISIONS.get()
}

/// A copy, since hooks add and remove agents.
pub fn agents() -> Vec<Rc<Agent>> {
    ROSTER.with_borrow_mut(|roster| {
        roster.retain(|agent| !agent.is_gone());
        roster.clone()
    })
}

/// Those whose mode leaves them to the command.
pub fn commanded_agents() -> Vec<Rc<Agent>> {
    let mut agents = agents();
    agents.retain(|agent| agent.wiring().follows_command());
    agents
}

/// Each stage is done for all agents before the next starts, so that one agent's reset or action
/// never shows in another's observation of the same tick.
fn step(mut agents: Vec<Rc<Agent>>) {
    agents.retain(|agent| agent.is_active());
    let due: Vec<_> =
        agents.iter().filter(|agent| agent.attempt(Agent::observe_if_due) == Some(true)).collect();
    agent::read_controllers(&due);
    for agent in &due {
        agent.attempt(Agent::truncate_at_limit);
    }
    let now = Engine::singleton().get_physics_frames();
    for agent in agents.iter().filter(|agent| agent.has_goal()) {
        let is_due = due.binary_search_by_key(&agent.id, |due| due.id).is_ok();
        agent.attempt(|agent| agent.judge_goal(is_due, now));
    }
    stopwatch::time(Task::Recording, || recording::tick(&agents, &due, now));
    for agent in &agents {
        agent.close_if_over(now);
    }
    for agent in &agents {
        agent.attempt(Agent::reset_if_closed);
    }

    let running = due.into_iter().filter(|agent| agent.is_running());
    let deciding: Vec<_> = running
        .filter_map(|agent| Some((&**agent, agent.attempt(Agent::prepare_decision)?)))
        .collect();
    DECISIONS.set(DECISIONS.get() + deciding.len() as u64);
    stopwatch::time(Task::Inference, || decide(&deciding));
    for (agent, seat) in deciding.iter().filter(|(_, seat)| seat.driver != Driver::Remote) {
        agent.attempt(|agent| agent.act(seat));
    }
}

/// One forward pass for each policy in use.
fn decide(deciding: &[(&Agent, Rc<Seat>)]) {
    let mut drivers: Vec<&Driver> = Vec::new();
    for (_, seat) in deciding {
        if seat.driver.policy().is_some() && !drivers.contains(&&seat.driver) {
            drivers.push(&seat.driver);
        }
    }
    BATCH.with_borrow_mut(|batch| {
        for driver in drivers {
            let members = || {
                deciding.iter().filter(|(_, seat)| seat.driver == *driver).map(|(agent, _)| agent)
            };
            batch.clear();
            members().for_each(|agent| agent.join_batch(batch));
            let decided = director::with(|director| director.decide(driver, batch));
            for (row, agent) in members().enumerate() {
                agent.attempt(|agent| match &decided {
                    Ok(()) => agent.take_sample(batch, row),
                    Err(error) => anyhow::bail!("{error:#}"),
                });
            }
        }
    });
}
