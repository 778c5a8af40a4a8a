//! Who is scored: the policy at each skill, a run's snapshots, and the baselines.

use super::Arguments;
use crate::command::arguments::load_run;
use crate::command::figures::grouped;
use crate::command::jobs::JobContext;
use crate::modes::{AuditPlayer, Evaluation, GivenPolicy};
use crate::recording::EpisodeLog;
use anyhow::{Result, ensure};
use clap::ValueEnum;
use knack_data::audit::{AuditPlay, Script};
use knack_data::run_folder::RunFolder;
use knack_play::session::Session;
use std::collections::VecDeque;

/// Enough random play to tell which choices do nothing, and little enough to keep in memory.
const EPISODES_TO_FIND_REST: usize = 8;
const STEPS_TO_FIND_REST: u64 = 200;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Baseline {
    Scripted,
    Random,
    Idle,
}

pub enum Player {
    /// With none given, the scene's own.
    Policies(Vec<GivenPolicy>, Option<f32>),
    Snapshot(Vec<GivenPolicy>, u64),
    Baseline(Baseline),
    /// Random play, from which the idle baseline learns what doing nothing is.
    Trial,
}

pub fn list(arguments: &Arguments, session: &Session) -> Result<VecDeque<Player>> {
    let given = arguments.policies.load(session)?;
    let skills =
        arguments.skill.iter().copied().map(Some).chain(arguments.skill.is_empty().then_some(None));
    let mut players: VecDeque<_> =
        skills.map(|skill| Player::Policies(given.clone(), skill)).collect();
    if let Some(run) = arguments.policies.folder().filter(|_| arguments.snapshots) {
        let mut kept = run.snapshots();
        kept.retain(|&steps| !run.snapshot(steps).best_policies().is_empty());
        ensure!(
            !kept.is_empty(),
            "{} has no snapshots; a run keeps one every snapshot_steps",
            run.path().display()
        );
        for steps in kept {
            players.push_back(Player::Snapshot(
                load_run(&run.snapshot(steps), RunFolder::best_policy)?,
                steps,
            ));
        }
    }
    let is_asked = |baseline: &&Baseline| {
        arguments
            .baselines
            .as_ref()
            .is_some_and(|asked| asked.is_empty() || asked.contains(baseline))
    };
    for &baseline in Baseline::value_variants().iter().filter(is_asked) {
        players.extend((baseline == Baseline::Idle).then_some(Player::Trial));
        players.push_back(Player::Baseline(baseline));
    }
    Ok(players)
}

/// Leaves out the players that the scene lacks. Says whether the first has changed.
pub fn fit_to_scene(
    players: &mut VecDeque<Player>,
    arguments: &Arguments,
    session: &Session,
) -> Result<bool> {
    let Some(baselines) = &arguments.baselines else { return Ok(false) };
    let agents = session.roster.commanded_agents();
    ensure!(!agents.is_empty(), "--baselines needs an agent whose control_mode is Auto");
    let has_script = agents.iter().all(|agent| agent.node.has_method("_manual_action"));
    ensure!(
        has_script || !baselines.contains(&Baseline::Scripted),
        "the scripted baseline plays _manual_action(), and an agent has none"
    );
    let lacks_policy =
        !arguments.playtest.is_wanted() && agents.iter().all(|it| it.config().policy.is_none());
    let is_absent = |player: &Player| match player {
        Player::Policies(given, _) => given.is_empty() && lacks_policy,
        Player::Baseline(Baseline::Scripted) => !has_script,
        _ => false,
    };
    let has_changed = players.front().is_some_and(is_absent);
    players.retain(|player| !is_absent(player));
    Ok(has_changed)
}

impl Player {
    /// `None` for the plain policy.
    pub fn name(&self) -> Option<String> {
        Some(match self {
            Self::Policies(_, skill) => format!("skill {}", (*skill)?),
            Self::Snapshot(_, steps) => format!("step {}", grouped(*steps)),
            Self::Baseline(baseline) => baseline.to_possible_value()?.get_name().into(),
            Self::Trial => "a trial for the idle baseline".into(),
        })
    }

    pub fn is_shown(&self) -> bool {
        !matches!(self, Self::Trial)
    }

    pub fn evaluation(&self, context: JobContext, arguments: &Arguments) -> Evaluation {
        let of =
            |given| Evaluation::new(arguments.episodes as usize, arguments.episode_limit, given);
        let random = || AuditPlayer::new("baseline", arguments.seed, Some(Script::Random));
        let mut evaluation = of(Vec::new());
        match self {
            Self::Policies(given, skill) => {
                evaluation = of(given.clone());
                (evaluation.skill, evaluation.style) = (*skill, arguments.style);
            }
            Self::Snapshot(given, _) => evaluation = of(given.clone()),
            Self::Baseline(Baseline::Scripted) => evaluation.is_manual = true,
            Self::Baseline(Baseline::Random) => evaluation.audit = Some(random()),
            Self::Trial => {
                let mut log = EpisodeLog::new(false);
                log.set_play(Some(AuditPlay::Random));
                context.recording.keep_log(log);
                evaluation = Evaluation::new(EPISODES_TO_FIND_REST, STEPS_TO_FIND_REST, Vec::new());
                evaluation.audit = Some(random());
            }
            Self::Baseline(Baseline::Idle) => {
                let mut idle =
                    AuditPlayer::new("baseline", arguments.seed, Some(Script::Idle(Vec::new())));
                context.recording.with_log(|log| {
                    let behaviors =
                        log.episodes.iter().map(|logged| &logged.attempt.clip.info.behavior);
                    behaviors.for_each(|it| idle.set_script(it.name.clone(), log.idling(it)));
                });
                context.recording.switch_off();
                evaluation.audit = Some(idle);
            }
        }
        evaluation
    }
}
