//! `compare`.

use super::label_collector::LabelCollector;
use super::{Job, JobContext, JobState, Report, trials};
use crate::command::ProgressLine;
use crate::command::arguments::{
    Clips, Judging, load_policy, scene_behavior, seed_parser, style_parser,
};
use crate::command::status::joined;
use crate::modes::{Evaluation, GivenPolicy};
use crate::recording::ClipRequest;
use anyhow::Result;
use clap::{Args, value_parser};
use knack_data::clip::Id;
use knack_data::rollout::Outcome;
use knack_data::run_folder::RunFolder;
use knack_data::settings::Settings;
use knack_infer::episode::Score;
use knack_play::paths;
use knack_run::workflows::task_check::{Played, TrialOrder};
use knack_run::workflows::win_rate::{ComparedPairs, WinRate};
use knack_taste::promise::Promise;
use serde_json::json;

#[derive(Args)]
pub struct Arguments {
    /// Compare this tune run's baseline with its result
    #[arg(long, value_name = "DIR", required_unless_present = "after", conflicts_with_all = ["before", "after"])]
    run: Option<String>,
    /// The policy to beat
    #[arg(long, value_name = "FILE", requires = "after")]
    before: Option<String>,
    /// The policy whose win rate is wanted
    #[arg(long, value_name = "FILE", requires = "before")]
    after: Option<String>,
    /// Which behavior, if there are several
    #[arg(long, value_name = "NAME")]
    behavior: Option<String>,
    /// How many pairs of clips to compare
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = value_parser!(u32).range(1..=100_000))]
    pairs: u32,
    /// First let each policy play this many whole episodes, and say how much of the task is kept
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(2..=100_000))]
    episodes: Option<u32>,
    /// Play the new policy at this style, from 0 to 1
    #[arg(long, value_name = "X", default_value_t = 1.0, value_parser = style_parser, allow_negative_numbers = true)]
    style: f32,
    #[command(flatten)]
    clips: Clips,
    #[command(flatten)]
    judging: Judging,
    /// Seeds Godot's global generator [default: a new one each time]
    #[arg(long, value_name = "N", value_parser = seed_parser())]
    seed: Option<u64>,
}

pub struct Compare {
    arguments: Arguments,
    seed: u64,
    /// The policies that have yet to play, the next one last.
    waiting: Vec<GivenPolicy>,
    /// The clips of those that have.
    played: Vec<Vec<Id>>,
    collector: Option<LabelCollector>,
    pairs: ComparedPairs,
    /// For `--episodes`: the trials to come, the one under way last, and what the others gave.
    trials: Vec<TrialOrder>,
    tried: Vec<Played>,
    of_episodes: Option<Report>,
}

impl Arguments {
    pub fn start(self) -> Result<Compare> {
        let seed = self.seed.unwrap_or_else(|| rand::random::<u32>().into());
        godot::global::seed(seed as i64);
        Ok(Compare {
            arguments: self,
            seed,
            waiting: Vec::new(),
            played: Vec::new(),
            collector: None,
            pairs: ComparedPairs::default(),
            trials: Vec::new(),
            tried: Vec::new(),
            of_episodes: None,
        })
    }
}

impl Compare {
    fn begin(&mut self, context: JobContext) -> Result<()> {
        let Arguments { run, before, after, behavior, .. } = &self.arguments;
        let Some((behavior, _)) = scene_behavior(context.session, behavior.as_deref())? else {
            return Ok(());
        };
        let folder = RunFolder::new(paths::from_caller(run.as_deref().unwrap_or_default()));
        for (given, in_run) in
            [(after, folder.best_policy(&behavior)), (before, folder.baseline(&behavior))]
        {
            let policy = load_policy(given.as_deref().unwrap_or(&in_run.to_string_lossy()))?;
            self.waiting.push(GivenPolicy { behavior: behavior.clone(), is_named: true, ..policy });
        }
        self.collector = Some(LabelCollector::new(
            self.arguments.clips.library.open(context.recording),
            self.arguments.judging.load(self.seed)?,
        ));
        if let Some(episodes) = self.arguments.episodes {
            let [after, before] = [0, 1].map(|at| {
                let policies = [at, 1].map(|at| &self.waiting[at].policy);
                TrialOrder::new(policies, episodes as usize, &Settings::default())
            });
            self.trials = vec![
                TrialOrder { style: self.arguments.style, ..after },
                before.clone().idle(),
                before,
            ];
        }
        self.begin_trial(context);
        Ok(())
    }

    /// With none left, the clips begin.
    fn begin_trial(&mut self, context: JobContext) {
        match self.trials.last() {
            Some(order) => trials::begin(context, &self.waiting[0].behavior, order.clone()),
            None => drop(self.play_next(context)),
        }
    }

    fn judge_episodes(&self) -> Result<Option<Report>> {
        let [before, idle, after] = &self.tried[..] else { return Ok(None) };
        let kept = Promise::new(&before.episodes, &idle.episodes, 0.0).share_kept(&after.episodes);
        let mut text = format!(
            "The new policy keeps {:.0}% of the task, over {} episodes each.",
            100.0 * kept,
            after.episodes.len()
        );
        let mut json = json!({"task_kept": kept, "before": Score::of(&before.episodes), "after": Score::of(&after.episodes)});
        if let Some(judge) =
            self.collector.as_ref().and_then(|it| it.judge.as_ref()).filter(|it| it.has_rule())
        {
            let clip_steps =
                self.arguments.clips.request(None, 0).steps_for(&self.waiting[0].policy.behavior);
            let mean = |played: &Played| {
                let scores = played.clips.iter().map(|clip| judge.episode_scores(clip, clip_steps));
                let scores = scores.collect::<Result<Vec<_>>>()?.concat();
                anyhow::Ok(
                    scores.iter().map(|&score| f64::from(score)).sum::<f64>() / scores.len() as f64,
                )
            };
            let (before, after) = (mean(before)?, mean(after)?);
            text += &format!(" The judge's mean score goes from {before:.3} to {after:.3}.");
            (json["score_before"], json["score_after"]) = (before.into(), after.into());
        }
        Ok(Some(Report { text, json }))
    }

    fn report(&self, wins: WinRate) -> Report {
        let Some(Report { text, json }) = &self.of_episodes else {
            return Report { text: wins.in_words(), json: wins.to_json() };
        };
        Report { text: format!("{}\n{text}", wins.in_words()), json: joined(wins.to_json(), json) }
    }

    /// Says whether there was a policy left to play.
    fn play_next(&mut self, context: JobContext) -> bool {
        let Some(policy) = self.waiting.pop() else { return false };
        // No policy is shown in a place that the other one led to.
        context
            .session
            .roster
            .agents()
            .iter()
            .for_each(|agent| agent.end(Outcome::Truncated, false));
        let (behavior, library) = (
            Some(policy.behavior.clone()),
            self.collector.as_ref().map(|collector| collector.library.folder.clone()),
        );
        context.recording.request(Some(ClipRequest {
            behavior,
            library,
            ..self.arguments.clips.request(Some(self.arguments.pairs as usize), self.seed)
        }));
        let mut evaluation = Evaluation::uncounted(vec![policy]);
        evaluation.style = Some(if self.waiting.is_empty() { self.arguments.style } else { 1.0 });
        context.session.set_mode(evaluation);
        true
    }
}

impl Job for Compare {
    fn tick(&mut self, context: JobContext, line: &mut ProgressLine) -> Result<JobState> {
        let Some(collector) = &mut self.collector else {
            return self.begin(context).map(|()| JobState::Working(0));
        };
        if !self.trials.is_empty() {
            if let Some(played) = trials::result(context) {
                self.tried.push(played);
                self.trials.pop();
                self.of_episodes = self.judge_episodes()?;
                self.begin_trial(context);
            }
            return Ok(JobState::Working(context.session.decisions()));
        }
        if self.played.len() == 2 {
            collector.poll()?;
            collector.rest();
            let missing = self.pairs.count_unanswered(collector.library.labels());
            line.show_when_changed(collector.waiting_for(missing));
            return if missing == 0 {
                self.cut_short(context).map(JobState::Done)
            } else {
                Ok(JobState::Waiting)
            };
        }
        if context.recording.saved_count() < self.arguments.pairs as usize {
            return Ok(JobState::Working(context.session.decisions()));
        }
        self.played.push(context.recording.saved().0);
        if self.play_next(context) {
            return Ok(JobState::Waiting);
        }
        context.recording.request(None);
        self.pairs = ComparedPairs::draw(&self.played[0], &self.played[1], self.seed);
        let Some(collector) = &mut self.collector else { return Ok(JobState::Waiting) };
        // A rule's scores are used directly, and no label is stored.
        if let Some(judge) = collector.judge.as_ref().filter(|judge| judge.has_rule()) {
            let wins =
                self.pairs.win_rate_by_rule(|id| judge.scores(&collector.library.folder, id))?;
            return Ok(JobState::Done(self.report(wins)));
        }
        collector.ask(&self.pairs.with_alternating_sides())?;
        Ok(JobState::Waiting)
    }

    fn cut_short(&mut self, _context: JobContext) -> Result<Report> {
        let labels = self.collector.as_ref().map(|collector| collector.library.labels());
        self.pairs.win_rate_from_labels(labels.unwrap_or_default()).map(|wins| self.report(wins))
    }
}
