//! What the session does in one physics tick. `stepper` calls it before and after the scripts.

use super::{Intervention, Session, Step, Timed};
use crate::agent::{self, Agent, Assignment, Driver, EpisodeEnd, Event, control_mode};
use crate::attached::Link;
use crate::{controls, diagnostics, engine, rendering};
use anyhow::{Result, bail};
use knack_infer::policy::Batch;
use knack_infer::random::generator;
use std::rc::Rc;

impl Session {
    /// Before every script's `_physics_process`.
    pub(super) fn before_scripts(&self) {
        if !self.is_stopped.get() {
            self.end_pause();
            self.restart_deserted();
        }
        self.call(|callback| callback.before_tick(self));
        if !self.is_tick_deferred.take() {
            self.tick();
        }
        self.restarts.free_discarded();
    }

    /// Does nothing the second time in a tick.
    pub(crate) fn tick(&self) {
        if !self.clock.advance() {
            return;
        }
        self.stopwatch.time(Timed::Tick, || {
            let agents = self.roster.agents();
            if !agents.is_empty()
                && let Err(error) = self.parameters.check()
            {
                diagnostics::report_fault(None, &error);
            }
            self.call(|callback| callback.before_step(self));
            if let Err(error) = self.mode().begin_tick(&self.roster) {
                diagnostics::report_fault(None, &error);
            }
            if !self.is_stopped.get() {
                self.step(agents);
                self.call(|callback| callback.after_step(self));
            }
            self.call(|callback| callback.after_tick(self));
        });
    }

    /// Each stage is done for all agents before the next starts, so that one agent's reset or action
    /// never shows in another's observation of the same tick.
    fn step(&self, mut agents: Vec<Rc<Agent>>) {
        controls::let_go_for_those_that_left();
        agents.retain(|agent| {
            let is_active = agent.is_active();
            self.let_go_if_out_of_control(agent, is_active);
            is_active
        });
        agents.iter().for_each(|agent| agent.aim_cameras());
        // A game's own viewports are drawn only with its frames, which may be none, or fewer than its ticks.
        let reads_viewports = |agent: &Rc<Agent>| {
            (engine::is_unseen() && agent.is_about_to_observe())
                || agent.is_about_to_read_viewports()
        };
        if engine::has_renderer() && agents.iter().any(reads_viewports) {
            rendering::draw();
        }
        let mut due = Vec::new();
        for agent in &agents {
            if agent.attempt(Agent::observe_if_due) == Some(true) {
                due.push(agent);
            }
        }
        let step = Step { active: &agents, due: &due, now: engine::now() };
        self.review(&step);
        self.stopwatch.time(Timed::Recording, || self.call(|it| it.after_observing(self, &step)));
        self.close_and_reset(&step);
        self.seat_players();

        let running = due.iter().filter(|agent| agent.is_running());
        let deciding: Vec<_> = running
            .filter_map(|agent| Some((&***agent, agent.attempt(|it| self.prepare_decision(it))?)))
            .collect();
        self.decisions.set(self.decisions() + deciding.len() as u64);
        self.stopwatch.time(Timed::Inference, || self.decide(&deciding));
        for (agent, _) in deciding.iter().filter(|(_, it)| it.driver != Driver::Remote) {
            self.act(agent);
        }
    }

    /// Lets go of an agent's controls as soon as their driver has lost them.
    fn let_go_if_out_of_control(&self, agent: &Agent, is_active: bool) {
        let keeps_driver = || agent.attempt(|agent| self.keeps_driver(agent)) == Some(true);
        let keeps_control =
            || is_active && !agent.is_suspended() && !agent.take_fault() && keeps_driver();
        if agent.is_holding() && !keeps_control() && !agent.is_gone() {
            agent.let_go();
        }
    }

    /// False if a policy made the last decision, and the agent has become manual since.
    fn keeps_driver(&self, agent: &Agent) -> Result<bool> {
        let has_new_driver = agent.take_change_of_driver();
        let is_outdated = |it: &Rc<Assignment>| has_new_driver || it.revision != self.revision();
        let Some(before) = agent.assignment().filter(is_outdated) else { return Ok(true) };
        Ok(self.assignment_of(agent)?.driver != Driver::Manual || before.driver == Driver::Manual)
    }

    /// Finds out what the last decisions have earned, and which episodes they have ended.
    fn review(&self, step: &Step) {
        // Only agents of Godot RL Agents games have controllers.
        agent::read_controllers(step.due);
        for agent in step.due {
            agent.attempt(Agent::truncate_at_limit);
        }
        // These episodes have ended, but stay open for one tick until physics has reported them.
        for agent in step.active.iter().filter(|agent| agent.awaits_late_touches()) {
            agent.attempt(|agent| agent.review_late_touches(step.now));
        }
        for agent in step.active.iter().filter(|agent| agent.has_goal()) {
            let judged = agent.attempt(|agent| agent.judge_goal(step.is_due(agent), step.now));
            judged.flatten().inspect(|event| self.mode().handle(agent, event));
        }
        // A person's tap between two decisions must not be lost.
        let has_input_event = self.has_input_event.take();
        for agent in step.active.iter().filter(|it| it.is_played_by_hand() && !step.is_due(it)) {
            agent.attempt(|agent| agent.note_taps(has_input_event));
        }
    }

    /// A body whose episode only waits for physics stands still for this tick.
    fn close_and_reset(&self, Step { active, now, .. }: &Step) {
        for agent in *active {
            let end = agent.close_if_over(*now).and_then(|end| self.matches.hold(agent, end, *now));
            end.into_iter().for_each(|end| self.report_end(agent, end));
        }
        self.referee_matches(*now);
        for mut node in
            active.iter().filter(|it| it.awaits_late_touches()).flat_map(|it| it.scripts_of_body())
        {
            node.set_physics_process(false);
            self.skipped.borrow_mut().push(Link::to(Some(node)));
        }
        if active.iter().any(|agent| agent.is_being_reset()) {
            self.rigid_bodies.allow_teleports();
        }
        let may_reset = |it: &Agent| !self.matches.keeps_waiting(it) && self.mode().may_reset(it);
        for agent in active.iter().filter(|it| it.awaits_reset() && may_reset(it)) {
            agent.attempt(|agent| self.reset(agent));
        }
    }

    pub(super) fn report_end(&self, agent: &Agent, end: EpisodeEnd) {
        let event = Event::EpisodeEnded(end);
        self.mode().handle(agent, &event);
        if let Event::EpisodeEnded(end) = &event {
            agent.announce(&end.episode);
        }
    }

    /// Changes whenever the mode is replaced, or its assignments no longer hold.
    fn revision(&self) -> (u64, u64) {
        (self.mode_changes.get(), self.mode().revision())
    }

    /// The agent's last one if that still holds, or else a new one from the mode.
    fn assignment_of(&self, agent: &Agent) -> Result<Rc<Assignment>> {
        let config = agent.config();
        let holds = |it: &Rc<Assignment>| {
            it.revision == self.revision()
                && it.config == config
                && it.has_resets == self.has_resets(agent)
        };
        if let Some(assignment) = agent.assignment().filter(holds) {
            return Ok(assignment);
        }
        if config.control_mode == control_mode::TRAIN {
            self.callbacks.iter().try_for_each(|callback| callback.on_training_wanted(self))?;
        }
        let mut assignment = Assignment::manual(config, self.is_commanded, self.revision())?;
        self.mode().assign(agent, &mut assignment, &self.roster)?;
        assignment.apply_noise()?;
        if !self.has_resets(agent) {
            (assignment.has_resets, assignment.max_episode_steps) = (false, 0);
        }
        let assignment = Rc::new(assignment);
        agent.keep_assignment(assignment.clone());
        Ok(assignment)
    }

    /// Gathers the inputs of the decision. The assignment that it returns says who makes it.
    fn prepare_decision(&self, agent: &Agent) -> Result<Rc<Assignment>> {
        let mut assignment = self.assignment_of(agent)?;
        let intervention = self.mode().intervene(agent, &assignment);
        match intervention {
            Some(Intervention::Play(policy)) => assignment = Rc::new(assignment.playing(policy)),
            Some(Intervention::PlayByHand) => assignment = Rc::new(assignment.by_hand()),
            Some(Intervention::Restart) => agent.start_afresh(),
            None => {}
        }
        agent.prepare_decision(&assignment)?;
        self.matches.link_teammates(agent, &assignment);
        if assignment.driver == Driver::Scripted {
            self.mode().decide_by_script(agent, &assignment);
        }
        Ok(assignment)
    }

    /// One forward pass for each policy in use.
    fn decide(&self, deciding: &[(&Agent, Rc<Assignment>)]) {
        let mut drivers: Vec<&Driver> = Vec::new();
        for (_, assignment) in deciding {
            if assignment.driver.policy().is_some() && !drivers.contains(&&assignment.driver) {
                drivers.push(&assignment.driver);
            }
        }
        let batch = &mut *self.batch.borrow_mut();
        for driver in drivers {
            let driven = || deciding.iter().filter(|(_, it)| it.driver == *driver).map(|it| it.0);
            batch.clear();
            driven().for_each(|agent| agent.join_batch(batch));
            let by_mode = self.mode().decide(driver, batch);
            let decided = by_mode.unwrap_or_else(|| self.decide_by_policy(driver, batch));
            for (row, agent) in driven().enumerate() {
                if let (Driver::Fixed(policy, _), Ok(())) = (driver, &decided) {
                    self.mode().vary(agent, &policy.0, batch, row);
                }
                agent.attempt(|agent| match &decided {
                    Ok(()) => agent.take_sample(batch, row),
                    Err(error) => bail!("{error:#}"),
                });
            }
        }
    }

    fn decide_by_policy(&self, driver: &Driver, batch: &mut Batch) -> Result<()> {
        match driver {
            Driver::Fixed(policy, noise) if *noise != 0.0 => {
                let seeded = || generator(godot::global::randi() as u64, "sampled actions");
                policy.0.act(batch, *noise, self.sampler.borrow_mut().get_or_insert_with(seeded))
            }
            // Also for a learner whose run a script has replaced in this tick: its last policy decides.
            _ => driver.policy().map_or(Ok(()), |policy| policy.decide(batch, None)),
        }
    }

    /// Carries out the decision that an agent has prepared.
    pub fn act(&self, agent: &Agent) {
        agent.attempt(|agent| {
            let Some(event) = agent.commit_decision() else { return Ok(()) };
            self.mode().handle(agent, &event);
            agent.act()
        });
    }

    /// After every script's `_physics_process`.
    pub(super) fn after_scripts(&self) {
        for mut node in self.skipped.take().into_iter().filter_map(Link::node) {
            node.set_physics_process(true);
        }
        if !self.is_stopped.get() {
            controls::deliver_presses();
        }
    }
}
