//! The hidden node that steps every agent, once per physics tick and before any script.

mod inspection;
mod rearguard;

use crate::agent::{self, Agent};
use crate::director::{self, Driver, Seat};
use crate::stopwatch::{self, Task};
use crate::{command, controls, recording, scene, takeover, trainer};
use godot::classes::node::{InternalMode, ProcessMode};
use godot::classes::{Engine, InputEvent};
use godot::prelude::*;
use knack_infer::policy::Batch;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

thread_local! {
    /// In the order in which they entered the tree, which is that of their ids.
    static ROSTER: RefCell<Vec<Rc<Agent>>> = const { RefCell::new(Vec::new()) };
    static DECISIONS: Cell<u64> = const { Cell::new(0) };
    /// The engine's count of ticks when the agents were last stepped, and ours, which leaves pauses out.
    static TICKS: Cell<(Option<u64>, u64)> = const { Cell::new((None, 0)) };
    /// Whether a key or a button has moved since the last tick.
    static HAS_INPUT_EVENT: Cell<bool> = const { Cell::new(false) };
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

    #[func(gd_self)]
    fn input(_this: Gd<Self>, event: Gd<InputEvent>) {
        if event.is_action_type() && !event.is_echo() {
            HAS_INPUT_EVENT.set(true);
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
        controls::shut_down();
        scene::shut_down();
        ROSTER.take();
    }
}

pub fn install() {
    let Some(mut root) = crate::scene_tree().and_then(|tree| tree.get_root()) else { return };
    let mut coordinator = KnackCoordinator::new_alloc().upcast::<Node>();
    coordinator.set_name("KnackCoordinator");
    coordinator.set_process_mode(ProcessMode::ALWAYS);
    coordinator.set_physics_process_priority(i32::MIN);
    coordinator.add_child_ex(&rearguard::new()).internal(InternalMode::BACK).done();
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
    inspection::inspect_scene(!agents.is_empty(), TICKS.get().1);
    director::with(|director| director.before_tick(&agents));
    if !command::has_concluded() {
        step(agents);
        takeover::release_people();
        command::after_step();
    }
    recording::announce();
    director::with(|director| director.after_tick()).iter().for_each(|agent| agent.start_afresh());
    trainer::announce();
}

/// The engine's count of ticks when the agents' latest step began.
pub fn stepped_tick() -> Option<u64> {
    TICKS.get().0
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
    controls::let_go_for_those_that_left();
    agents.retain(|agent| {
        let is_active = agent.is_active();
        agent.let_go_if_out_of_control(is_active);
        is_active
    });
    let due: Vec<_> =
        agents.iter().filter(|agent| agent.attempt(Agent::observe_if_due) == Some(true)).collect();
    agent::read_controllers(&due);
    for agent in &due {
        agent.attempt(Agent::truncate_at_limit);
    }
    let now = Engine::singleton().get_physics_frames();
    let is_due = |agent: &Agent| due.binary_search_by_key(&agent.id, |due| due.id).is_ok();
    for agent in agents.iter().filter(|agent| agent.is_overtime()) {
        agent.attempt(|agent| agent.review_late_touches(now));
    }
    for agent in agents.iter().filter(|agent| agent.has_goal()) {
        agent.attempt(|agent| agent.judge_goal(is_due(agent), now));
    }
    let has_input_event = HAS_INPUT_EVENT.take();
    for agent in agents.iter().filter(|agent| agent.is_played_by_hand() && !is_due(agent)) {
        agent.attempt(|agent| agent.note_taps(has_input_event));
    }
    if director::with(|director| director.run().is_none_or(|run| run.last_round().is_none())) {
        stopwatch::time(Task::Recording, || recording::tick(&agents, &due, now));
    }
    for agent in &agents {
        agent.close_if_over(now);
    }
    for agent in agents.iter().filter(|agent| agent.is_overtime()) {
        rearguard::skip_this_tick(agent.scripts_of_body());
    }
    if agents.iter().any(|agent| agent.is_being_reset()) {
        scene::let_rigid_bodies_move();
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
