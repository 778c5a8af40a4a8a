//! `serve`: lets a trainer that speaks the protocol of Godot RL Agents drive the scene.

use super::{Job, JobContext, JobState, Report};
use crate::command::ProgressLine;
use crate::command::arguments::seed_parser;
use crate::modes::{FinalStep, Serving};
use anyhow::{Context, Result, bail, ensure};
use clap::{Args, value_parser};
use godot::classes::Json;
use knack_data::interop::wire::{self, Connection, Description, NamedAction, Request};
use knack_play::agent::Agent;
use knack_play::script_errors::call_hook;
use knack_play::session::Session;
use knack_play::{engine, pace};
use serde_json::{Value, json};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

#[derive(Args)]
pub struct Arguments {
    /// Where the trainer listens; the connection is neither encrypted nor authenticated
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The trainer's port
    #[arg(long, value_name = "N", default_value_t = wire::DEFAULT_PORT)]
    port: u16,
    /// Seeds Godot's global generator
    #[arg(long, alias = "env-seed", value_name = "N", default_value_t = 1, value_parser = seed_parser())]
    seed: u64,
    /// Physics ticks between decisions, in place of the agents' decision_period
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000))]
    action_repeat: Option<u32>,
    /// Runs this many times as many physics ticks in a second
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=10_000))]
    speedup: u32,
    /// A method of the agents that the trainer may call; with none, it may call nothing
    #[arg(long, value_name = "METHOD", value_delimiter = ',')]
    allow_call: Vec<String>,
    /// Ends the game if the trainer is silent for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = value_parser!(u64).range(1..=1_000_000))]
    timeout: u64,
}

/// One place in the protocol's fixed lists. A newcomer may take that of an agent that has left.
struct Slot {
    agent: Rc<Agent>,
    description: Description,
    /// The last that the trainer saw.
    observation: Vec<f32>,
    /// The `info` of an end that is told with the next episode's first observation.
    ending: Option<Value>,
}

#[derive(Clone, Copy, PartialEq)]
enum Owed {
    Nothing,
    Reset,
    Step,
}

pub struct Serve {
    arguments: Arguments,
    connection: Option<Connection>,
    period: Option<u32>,
    slots: Vec<Slot>,
    owed: Owed,
    steps: u64,
    is_closed: bool,
}

impl Arguments {
    pub fn start(self) -> Serve {
        godot::global::seed(self.seed as i64);
        Serve {
            arguments: self,
            connection: None,
            period: None,
            slots: Vec::new(),
            owed: Owed::Nothing,
            steps: 0,
            is_closed: false,
        }
    }
}

impl Job for Serve {
    fn tick(&mut self, context: JobContext, _line: &mut ProgressLine) -> Result<JobState> {
        if self.is_closed {
            return self.cut_short(context).map(JobState::Done);
        }
        if self.period.is_none()
            && let Some(first) = context.session.roster.commanded_agents().first()
        {
            let given = self.arguments.action_repeat;
            let period = given.unwrap_or(first.config().decision_period.try_into().unwrap_or(0));
            let path = &first.path;
            ensure!(
                period > 0,
                "{path}: it decides on request, and that protocol has a fixed period"
            );
            ensure!(
                !first.is_adopted(),
                "{path}: its own Sync serves a trainer; run it without Knack"
            );
            let (clock, final_steps) = (context.session.clock.clone(), Default::default());
            let serving = Serving { clock, period, is_period_given: given.is_some(), final_steps };
            context.session.set_mode(serving);
            pace::set_speed_up(self.arguments.speedup);
            self.period = Some(period);
        }
        Ok(JobState::Working(context.session.decisions()))
    }

    fn after_step(&mut self, context: JobContext) -> Result<()> {
        let session = context.session;
        if let Some(mut serving) = session.mode_as::<Serving>().filter(|_| self.owed == Owed::Reset)
        {
            serving.final_steps.clear();
        }
        let is_due = self.period.is_some_and(|period| session.clock.starts_period(period, 0));
        let is_anyone_asking = || {
            context.session.roster.commanded_agents().iter().any(|it| it.open_question().is_some())
        };
        if !is_due || engine::is_paused() || (self.owed != Owed::Step && !is_anyone_asking()) {
            return Ok(());
        }
        self.place_newcomers(session)?;
        let reply = match self.owed {
            Owed::Nothing => None,
            Owed::Reset => Some(self.report(session, "reset")),
            Owed::Step => Some(self.report(session, "step")),
        };
        self.converse(context, reply)
    }

    fn cut_short(&mut self, _context: JobContext) -> Result<Report> {
        ensure!(self.is_closed, "the scene quit before the trainer was done");
        Ok(Report {
            text: format!("Served {} steps.", self.steps),
            json: json!({"steps": self.steps}),
        })
    }
}

impl Serve {
    fn place_newcomers(&mut self, session: &Session) -> Result<()> {
        let mut placed: Vec<_> = self.slots.iter().map(|slot| slot.agent.id).collect();
        placed.sort_unstable();
        let is_new = |agent: &Rc<Agent>| placed.binary_search(&agent.id).is_err();
        for agent in session.roster.commanded_agents().into_iter().filter(is_new) {
            let Some((observation, _)) = agent.open_question() else { continue };
            let description = agent.describe().with_context(|| agent.path.clone())?;
            let is_free = |slot: &&mut Slot| {
                let Description { behavior, spaces, .. } = &slot.description;
                slot.agent.is_gone()
                    && (behavior, spaces) == (&description.behavior, &description.spaces)
            };
            match self.slots.iter_mut().find(is_free) {
                Some(slot) => {
                    slot.ending = slot.ending.take().or(Some(json!({})));
                    slot.agent = agent;
                }
                None if self.connection.is_none() => {
                    self.slots.push(Slot { agent, description, observation, ending: None })
                }
                None => bail!("{}: it is one agent more than the trainer was told of", agent.path),
            }
        }
        Ok(())
    }

    fn report(&mut self, session: &Session, kind: &str) -> Value {
        let (mut seen, mut rewards, mut ends, mut infos) = (vec![], vec![], vec![], vec![]);
        for slot in &mut self.slots {
            slot.ending.take_if(|_| self.owed == Owed::Reset);
            let (reward, is_done, info) = slot.advance(session);
            seen.push(json!({"obs": slot.observation}));
            rewards.push(reward);
            ends.push(is_done);
            infos.push(info);
        }
        json!({"type": kind, "obs": seen, "reward": rewards, "done": ends, "info": infos})
    }

    /// Sends the reply, and answers requests until one needs the game to go on.
    fn converse(&mut self, context: JobContext, mut reply: Option<Value>) -> Result<()> {
        let is_cancelled = &|| context.interrupted.load(Relaxed);
        let Arguments { host, port, timeout, allow_call, .. } = &self.arguments;
        let connection = match &mut self.connection {
            Some(connection) => connection,
            none => none.insert(Connection::open(
                (host, *port),
                Duration::from_secs(*timeout),
                is_cancelled,
            )?),
        };
        loop {
            reply.take().iter().try_for_each(|reply| connection.send(reply))?;
            match connection.receive(is_cancelled)? {
                Request::Handshake => {}
                Request::EnvInfo => {
                    let agents: Vec<_> = self.slots.iter().map(|slot| &slot.description).collect();
                    reply = Some(wire::env_info(&agents));
                }
                Request::Call(method) => {
                    ensure!(
                        allow_call.contains(&method),
                        "the trainer called \"{method:.60}\", which --allow-call does not list"
                    );
                    let returns = self.slots.iter().map(|slot| slot.call(&method));
                    reply = Some(
                        json!({"type": "call", "returns": returns.collect::<Result<Vec<_>>>()?}),
                    );
                }
                Request::Reset => {
                    context
                        .session
                        .roster
                        .commanded_agents()
                        .iter()
                        .for_each(|agent| agent.start_afresh());
                    self.owed = Owed::Reset;
                    return Ok(());
                }
                Request::Action(actions) => return self.act(context.session, &actions),
                Request::Close => {
                    self.is_closed = true;
                    return Ok(());
                }
            }
        }
    }

    fn act(&mut self, session: &Session, actions: &[NamedAction]) -> Result<()> {
        let (given, wanted) = (actions.len(), self.slots.len());
        ensure!(given == wanted, "the trainer sent {given} actions for {wanted} agents");
        for (Slot { agent, description, .. }, action) in self.slots.iter().zip(actions) {
            let row = wire::action_row(&description.spaces.action, action)
                .with_context(|| format!("the trainer's action for {}", agent.path))?;
            if agent.open_question().is_some() {
                agent.set_action(row);
                session.act(agent);
                self.steps += 1;
            }
        }
        self.owed = Owed::Step;
        Ok(())
    }
}

impl Slot {
    /// The reward, `done` and `info` of this step. `done` goes with the next episode's first
    /// observation, which is a step away; the final one fills that idle step.
    fn advance(&mut self, session: &Session) -> (f64, bool, Value) {
        let final_step =
            session.mode_as::<Serving>().and_then(|mut it| it.final_steps.remove(&self.agent.id));
        if let Some(FinalStep { observation, reward, episode }) = final_step {
            self.observation = observation;
            self.ending = Some(json!({
                "is_success": episode.success,
                "TimeLimit.truncated": episode.truncated,
                "terminal_observation": {"obs": self.observation},
            }));
            let end = if episode.truncated { "truncated" } else { "terminated" };
            return (reward, false, json!({"idle": true, end: true}));
        }
        let question = self.agent.open_question();
        let (is_idle, mut reward) = (question.is_none(), 0.0);
        if let Some(asked) = question {
            (self.observation, reward) = asked;
        }
        match self.ending.take_if(|_| !is_idle || self.agent.is_gone()) {
            Some(info) => (reward, true, info),
            None => (reward, false, if is_idle { json!({"idle": true}) } else { json!({}) }),
        }
    }

    fn call(&self, method: &str) -> Result<Value> {
        if self.agent.is_gone() {
            return Ok(Value::Null);
        }
        let read = |returned: &_| Ok(serde_json::from_str(&Json::stringify(returned).to_string())?);
        call_hook(&self.agent.node.clone().upcast(), &method.into(), &[], read)
            .with_context(|| self.agent.path.clone())
    }
}
