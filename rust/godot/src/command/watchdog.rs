//! Ends a headless command that would otherwise run for ever without getting anywhere.

use crate::modes::Evaluation;
use anyhow::{Result, bail};
use knack_play::agent::Agent;
use knack_play::session::Session;
use knack_play::{diagnostics, script_errors};
use std::time::{Duration, Instant};

/// Both must pass: a scene may wait for game time, or for a thread that loads its level.
const WAIT_FOR_FIRST_AGENT: (u64, Duration) = (3600, Duration::from_secs(3));
const WAIT_FOR_DECISION: (u64, Duration) = (3600, Duration::from_secs(10));
/// A stray error at start-up is the game's business; one that keeps coming spoils the run.
const MAX_ERRORS_OUTSIDE_HOOKS: u64 = 100;
const IMPORT: &str =
    "If you added a class or a file outside the editor, run Godot once with --headless --import";

#[derive(Default)]
pub struct Watchdog {
    progress: u64,
    idle_ticks: u64,
    idle_since: Option<Instant>,
    has_seen_agent: bool,
    script_errors: u64,
}

impl Watchdog {
    /// Call once per tick, with a number that changes whenever the command gets on.
    pub fn check(&mut self, session: &Session, progress: u64) -> Result<()> {
        if let Some((error, count)) = script_errors::take_unclaimed() {
            if self.script_errors == 0 && error.contains("Parse Error") {
                diagnostics::warn(
                    None,
                    format!(
                        "the scene runs without a script that does not compile: {error}. {IMPORT}"
                    ),
                );
            }
            self.script_errors += count;
            if self.script_errors > MAX_ERRORS_OUTSIDE_HOOKS {
                bail!("the scene's scripts keep failing: {error}");
            }
        }
        if std::mem::replace(&mut self.progress, progress) != progress {
            (self.idle_ticks, self.idle_since) = (0, None);
            return Ok(());
        }
        self.idle_ticks += 1;
        let (ticks, time) =
            if self.has_seen_agent { WAIT_FOR_DECISION } else { WAIT_FOR_FIRST_AGENT };
        if self.idle_ticks < ticks
            || self.idle_since.get_or_insert_with(Instant::now).elapsed() < time
        {
            return Ok(());
        }

        let agents = session.roster.agents();
        let takes_part = |agent: &&std::rc::Rc<Agent>| {
            let config = agent.config();
            let evaluation = session.mode_as::<Evaluation>();
            evaluation.map_or(config.follows_command(), |it| it.may_evaluate(&config))
        };
        match (agents.iter().find(takes_part), agents.first()) {
            (Some(_), _) if !std::mem::replace(&mut self.has_seen_agent, true) => Ok(()),
            (Some(agent), _) if knack_play::engine::is_paused() => bail!(
                "{}: no decision for {} ticks, since the tree is paused; unpause it in _reset(), or add a KnackRestart under the agent",
                agent.path,
                self.idle_ticks
            ),
            (Some(agent), _) => bail!(
                "{}: no decision for {} ticks; is request_decision() never called, does _reset() never return, or does each episode end before its first action?",
                agent.path,
                self.idle_ticks
            ),
            (None, Some(agent)) => bail!(
                "{}: control_mode is Infer or Manual, as on every agent; set one to Auto",
                agent.path
            ),
            (None, None) => {
                let scene = knack_play::engine::current_scene();
                let scene = scene.map_or("the scene".into(), |scene| {
                    format!("{} ({})", scene.get_path(), scene.get_scene_file_path())
                });
                bail!("{scene} has no agent; add an RLAgent node")
            }
        }
    }
}
