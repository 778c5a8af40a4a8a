//! `eval`: lets one player after another play the scene, and scores each.

mod players;
mod playtest;

use super::{Job, JobContext, JobState, Report};
use crate::command::arguments::{Policies, seed_parser, skill_parser, style_parser};
use crate::command::figures::{self, with_intervals};
use crate::command::progress::ProgressLine;
use crate::modes::Evaluation;
use anyhow::{Result, bail, ensure};
use clap::{Args, value_parser};
use knack_data::evaluation::Tally;
use knack_infer::episode::Score;
use knack_infer::random::generator;
use knack_play::agent::Agent;
use knack_play::session::Session;
use players::{Baseline, Player};
use playtest::{Playtest, PlaytestOptions};
use serde_json::{Value, json};
use std::collections::VecDeque;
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
    /// Plays at this skill, from 0 to 1, or at each of several [default: each KnackGameplay's own]
    #[arg(long, value_name = "X,...", value_delimiter = ',', value_parser = skill_parser, allow_negative_numbers = true)]
    skill: Vec<f32>,
    /// Play a taught policy at this style, from 0 to 1 [default: each KnackGameplay's own]
    #[arg(long, value_name = "X", value_parser = style_parser, allow_negative_numbers = true)]
    style: Option<f32>,
    /// Also scores these ways to play, or all that the scene allows; scripted is _manual_action()
    #[arg(long, value_name = "KIND,...", value_delimiter = ',', num_args = 0..=1)]
    baselines: Option<Vec<Baseline>>,
    /// Also scores each snapshot that the run has kept
    #[arg(long, requires = "run")]
    snapshots: bool,
    #[command(flatten)]
    playtest: PlaytestOptions,
}

pub struct Eval {
    arguments: Arguments,
    /// The first is playing.
    players: VecDeque<Player>,
    /// Whether the players have been matched to the scene's agents.
    has_seen_agents: bool,
    /// Of the first player, while it plays.
    playtest: Option<Playtest>,
    lines: Vec<String>,
    results: Vec<Value>,
    /// What the playtest has found, once it is over.
    verdict: Option<playtest::Verdict>,
    /// The present player's finished and wanted episodes.
    progress: (usize, usize),
    earlier_decisions: u64,
}

impl Arguments {
    pub fn start(self, context: JobContext) -> Result<Eval> {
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
        let eval = Eval {
            players: players::list(&self, context.session)?,
            playtest: self.playtest.start(context)?,
            arguments: self,
            has_seen_agents: false,
            lines: Vec::new(),
            results: Vec::new(),
            verdict: None,
            progress: (0, 0),
            earlier_decisions: 0,
        };
        eval.begin(context);
        Ok(eval)
    }
}

impl Eval {
    fn begin(&self, context: JobContext) {
        let (Some(player), arguments) = (self.players.front(), &self.arguments) else { return };
        let mut evaluation = player.evaluation(context, arguments);
        evaluation.action_noise =
            arguments.action_noise.or(arguments.sample_actions.then_some(1.0));
        evaluation.goal_tolerance = arguments.goal_tolerance;
        let blur = |noise| (noise, generator(arguments.seed, "observation noise"));
        evaluation.blur = arguments.observation_noise.map(blur);
        evaluation.next_seed = self.playtest.as_ref().map(|_| arguments.seed);
        context.session.set_mode(evaluation);
        godot::global::seed(arguments.seed as i64);
    }

    fn note_score(&mut self, session: &Session, player: &Player, tally: &Tally) {
        let by_behavior = tally.scores_by_behavior();
        let describe = |(name, score): (&&str, &Score)| {
            let Score { episodes, std_return, mean_length, success_rate, .. } = score;
            let figures = with_intervals(score, *success_rate > 0.0 || can_succeed(session, name));
            let who = player.name().map_or(name.to_string(), |player| format!("{name}, {player}"));
            format!(
                "{who}: {episodes} episodes, {figures}; standard deviation {std_return:.2}, length {mean_length:.1}"
            )
        };
        let lines: Vec<_> = by_behavior.iter().map(describe).collect();
        let mut json = json!(tally.score());
        json["behaviors"] = json!(by_behavior);
        json["player"] = player.name().unwrap_or("policy".into()).into();
        json["in_words"] = lines.join("\n").into();
        json["can_succeed"] = by_behavior.keys().any(|name| can_succeed(session, name)).into();
        self.lines.extend(lines);
        self.results.push(json);
    }

    fn report(&mut self, session: &Session) -> JobState {
        let mut json = self.results.first().cloned().unwrap_or_default();
        json["players"] = self.results.clone().into();
        json["parameters"] = figures::parameters_as_json(session);
        self.lines.extend(figures::parameters(session));
        let weakest = session.roster.agents().iter().map(|agent| agent.skill()).fold(1.0, f64::min);
        self.lines.extend((weakest < 1.0 && self.arguments.skill.is_empty()).then(|| {
            format!("A KnackGameplay sets skill to {weakest}. To score the policy at its best, pass --skill 1")
        }));
        let is_rival =
            |agent: &Rc<Agent>| agent.seat().is_some_and(|seat| !seat.is_on_first_team());
        self.lines.extend(session.roster.commanded_agents().iter().any(is_rival).then(|| {
            "Each player has met itself here, which says little of its strength. For that, use tournament.".into()
        }));
        let mut has_passed = true;
        if let Some(verdict) = self.verdict.take() {
            self.lines.extend(verdict.lines);
            (json["playtest"], has_passed) = (verdict.json, verdict.has_passed);
        }
        let report = Report { text: self.lines.join("\n"), json };
        if has_passed { JobState::Done(report) } else { JobState::Failed(report) }
    }
}

fn can_succeed(session: &Session, behavior: &str) -> bool {
    let has_way = |agent: &Rc<Agent>| {
        agent.config().behavior == behavior
            && (agent.has_node_for_success() || agent.has_goal() || agent.is_on_team())
    };
    session.scripts.speak_of_success() || session.roster.agents().iter().any(has_way)
}

impl Job for Eval {
    fn tick(&mut self, context: JobContext, line: &mut ProgressLine) -> Result<JobState> {
        let session = context.session;
        if !self.has_seen_agents && !session.roster.agents().is_empty() {
            self.has_seen_agents = true;
            if players::fit_to_scene(&mut self.players, &self.arguments, session)? {
                self.begin(context);
            }
        }
        self.playtest.as_mut().map(|playtest| playtest.follow(context)).transpose()?;
        let Some(evaluation) = session.mode_as::<Evaluation>() else {
            return Ok(JobState::Waiting);
        };
        let (decisions, is_complete) =
            (self.earlier_decisions + evaluation.decisions, evaluation.tally.is_complete());
        self.progress = evaluation.tally.progress();
        drop(evaluation);
        if self.players.len() + self.results.len() > 1 {
            let (name, (done, wanted)) =
                (self.players.front().and_then(Player::name), self.progress);
            line.show(|| {
                format!(
                    "Playing {}: {done} of {wanted} episodes",
                    name.unwrap_or("the policy".into())
                )
            });
        }
        let finished =
            is_complete.then(|| session.take_mode::<Evaluation>().zip(self.players.pop_front()));
        let Some((evaluation, player)) = finished.flatten() else {
            return Ok(JobState::Working(decisions));
        };

        self.earlier_decisions = decisions;
        if player.is_shown() {
            self.note_score(session, &player, &evaluation.tally);
        }
        if let Some(playtest) = self.playtest.take() {
            self.verdict = Some(playtest.finish(context, &evaluation.tally)?);
        }
        if self.players.is_empty() {
            return Ok(self.report(session));
        }
        self.begin(context);
        session.roster.agents().iter().for_each(|agent| agent.start_afresh());
        Ok(JobState::Working(decisions))
    }

    fn cut_short(&mut self, _context: JobContext) -> Result<Report> {
        bail!("the scene quit after {} of {} episodes", self.progress.0, self.progress.1)
    }

    fn clean_up(&mut self, _context: JobContext) {
        self.playtest.take().into_iter().for_each(Playtest::break_off);
    }
}
