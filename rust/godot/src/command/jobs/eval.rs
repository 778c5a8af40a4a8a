//! `eval`.

use super::{Job, JobContext, JobState, Report};
use crate::command::arguments::{Policies, seed_parser};
use crate::command::figures::with_intervals;
use crate::command::progress::ProgressLine;
use crate::modes::Evaluation;
use anyhow::{Result, bail, ensure};
use clap::{Args, value_parser};
use knack_data::evaluation::Tally;
use knack_infer::episode::Score;
use knack_infer::random::generator;
use knack_play::agent::Agent;
use knack_play::session::Session;
use serde_json::json;
use std::rc::Rc;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    policies: Policies,
    /// How many episodes to count, shared evenly among the agents
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(1..=10_000_000))]
    episodes: u32,
    /// Seeds Godot's global generator
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = seed_parser())]
    seed: u64,
    /// Cuts the episodes of agents with no max_episode_steps after this many decisions
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = value_parser!(u64).range(1..))]
    episode_limit: u64,
    /// Plays with this much of training's noise, from 0 to 1 [default: the policy's own]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    action_noise: Option<f32>,
    /// The same as --action-noise 1
    #[arg(long, conflicts_with = "action_noise")]
    sample_actions: bool,
    /// Adds noise to what the policy sees, in standard deviations of each input
    #[arg(long, value_name = "X")]
    observation_noise: Option<f32>,
    /// Judges goals with this tolerance, in place of each HerGoalEnv's own
    #[arg(long, value_name = "X")]
    goal_tolerance: Option<f32>,
}

#[derive(Default)]
pub struct Eval {
    /// Finished and wanted episodes.
    progress: (usize, usize),
}

impl Arguments {
    pub fn start(self, context: JobContext) -> Result<Eval> {
        let mut evaluation =
            Evaluation::new(self.episodes as usize, self.episode_limit, self.policies.load()?);
        ensure!(
            self.observation_noise.is_none_or(|noise| (0.0..=100.0).contains(&noise)),
            "--observation-noise must be from 0 to 100"
        );
        ensure!(
            self.goal_tolerance.is_none_or(|tolerance| tolerance > 0.0),
            "--goal-tolerance must be above 0"
        );
        ensure!(
            self.action_noise.is_none_or(|noise| (0.0..=1.0).contains(&noise)),
            "--action-noise must be from 0 to 1"
        );
        evaluation.action_noise = self.action_noise.or(self.sample_actions.then_some(1.0));
        evaluation.goal_tolerance = self.goal_tolerance;
        evaluation.blur =
            self.observation_noise.map(|noise| (noise, generator(self.seed, "observation noise")));
        context.session.set_mode(evaluation);
        godot::global::seed(self.seed as i64);
        Ok(Eval::default())
    }
}

impl Job for Eval {
    fn tick(&mut self, context: JobContext, _line: &mut ProgressLine) -> Result<JobState> {
        let evaluation = context.session.mode_as::<Evaluation>();
        let Some(Evaluation { tally, decisions, .. }) = evaluation.as_deref() else {
            return Ok(JobState::Waiting);
        };
        self.progress = tally.progress();
        Ok(match tally.is_complete() {
            true => JobState::Done(report(context.session, tally)),
            false => JobState::Working(*decisions),
        })
    }

    fn cut_short(&mut self, _context: JobContext) -> Result<Report> {
        bail!("the scene quit after {} of {} episodes", self.progress.0, self.progress.1)
    }
}

fn report(session: &Session, tally: &Tally) -> Report {
    let by_behavior = tally.scores_by_behavior();
    let describe = |(name, score): (&&str, &Score)| {
        let Score { episodes, std_return, mean_length, success_rate, .. } = score;
        let has_way_to_succeed = |agent: &Rc<Agent>| {
            agent.config().behavior == *name && (agent.has_node_for_success() || agent.has_goal())
        };
        let can_succeed = *success_rate > 0.0
            || session.scripts.speak_of_success()
            || session.roster.agents().iter().any(has_way_to_succeed);
        format!(
            "{name}: {episodes} episodes, {}; standard deviation {std_return:.2}, length {mean_length:.1}",
            with_intervals(score, can_succeed)
        )
    };
    let mut json = json!(tally.score());
    json["behaviors"] = json!(by_behavior);
    Report { text: by_behavior.iter().map(describe).collect::<Vec<_>>().join("\n"), json }
}
