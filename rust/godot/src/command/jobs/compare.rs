//! `compare`.

use super::rounds::Asker;
use super::{Job, Report, Step};
use crate::command::ProgressLine;
use crate::command::arguments::{Clips, Judging, load_policy, scene_behavior, seed_parser};
use crate::director::{self, Evaluating, GivenPolicy};
use crate::recording::{self, Order};
use crate::{coordinator, paths};
use anyhow::{Context, Result};
use clap::{Args, value_parser};
use knack_data::clip::Id;
use knack_data::labels::unordered;
use knack_data::preferences::Proportion;
use knack_data::rollout::Outcome;
use knack_data::run_folder::RunFolder;
use knack_infer::normalizer::RunningMoments;
use knack_infer::random::generator;
use rand::seq::SliceRandom;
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
    asker: Option<Asker>,
    /// The earlier policy's clip, then the later one's.
    pairs: Vec<(Id, Id)>,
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
            asker: None,
            pairs: Vec::new(),
        })
    }
}

impl Compare {
    fn begin(&mut self) -> Result<()> {
        let Arguments { run, before, after, behavior, .. } = &self.arguments;
        let Some((behavior, _)) = scene_behavior(behavior.as_deref())? else { return Ok(()) };
        let folder = RunFolder::new(paths::from_caller(run.as_deref().unwrap_or_default()));
        for (given, in_run) in
            [(after, folder.best_policy(&behavior)), (before, folder.baseline(&behavior))]
        {
            let policy = load_policy(given.as_deref().unwrap_or(&in_run.to_string_lossy()))?;
            self.waiting.push(GivenPolicy { behavior: behavior.clone(), is_named: true, ..policy });
        }
        self.asker = Some(Asker::new(
            self.arguments.clips.shelf.open(),
            self.arguments.judging.summon(self.seed)?,
        ));
        self.play_next();
        Ok(())
    }

    /// Says whether there was a policy left to play.
    fn play_next(&mut self) -> bool {
        let Some(policy) = self.waiting.pop() else { return false };
        // No policy is shown in a place that the other one led to.
        coordinator::agents().iter().for_each(|agent| agent.end(Outcome::Truncated, false));
        let (behavior, library) = (
            Some(policy.behavior.clone()),
            self.asker.as_ref().map(|asker| asker.library.folder.clone()),
        );
        recording::order(Some(Order {
            behavior,
            library,
            ..self.arguments.clips.order(Some(self.arguments.pairs as usize), self.seed)
        }));
        director::with(|director| director.start_evaluating(Evaluating::uncounted(vec![policy])));
        true
    }

    /// A rule can say by how much a clip is better, so a margin under half the baseline's standard
    /// deviation is a tie. Nothing is stored.
    fn by_rule(&self, asker: &Asker) -> Result<Option<Report>> {
        let Some(judge) = asker.judge.as_ref().filter(|judge| judge.has_rule()) else {
            return Ok(None);
        };
        let score = |id: Id| {
            judge
                .scores(&asker.library.folder, id)
                .map(|steps| RunningMoments::of(&steps, 1).column(0).0)
        };
        let scores = self
            .pairs
            .iter()
            .flat_map(|&(before, after)| [score(before), score(after)])
            .collect::<Result<Vec<_>>>()?;
        let moments = RunningMoments::of(&scores, 2);
        let ((before, spread), (after, _)) = (moments.column(0), moments.column(1));
        let outcomes = scores.chunks_exact(2).map(|pair| {
            if (pair[1] - pair[0]).abs() < spread / 2.0 {
                0.5
            } else {
                f64::from(pair[1] > pair[0])
            }
        });
        let mut report = report(outcomes.collect())?;
        (report.json["before_score"], report.json["after_score"]) = (before.into(), after.into());
        Ok(Some(report))
    }

    /// For each answered pair, how far the later policy won it; `None` for a skip.
    fn answers(&self) -> Vec<Option<f64>> {
        let labels = self.asker.iter().flat_map(|asker| asker.library.labels().iter().rev());
        let answer = |&(before, after): &(Id, Id)| {
            let label = labels.clone().find(|label| label.pair() == unordered(before, after))?;
            Some(
                label
                    .choice
                    .preference()
                    .map(|of_a| f64::from(if label.a == after { of_a } else { 1.0 - of_a })),
            )
        };
        self.pairs.iter().filter_map(answer).collect()
    }
}

impl Job for Compare {
    fn tick(&mut self, line: &mut ProgressLine) -> Result<Step> {
        let Some(asker) = &mut self.asker else {
            return self.begin().map(|()| Step::Working(0));
        };
        if self.played.len() == 2 {
            asker.poll()?;
            asker.rest();
            let missing = self.pairs.len() - self.answers().len();
            self.asker.iter().for_each(|asker| line.show_when_changed(asker.waiting_for(missing)));
            return if missing == 0 { self.cut_short().map(Step::Done) } else { Ok(Step::Waiting) };
        }
        if recording::saved_count() < self.arguments.pairs as usize {
            return Ok(Step::Working(coordinator::decisions()));
        }
        self.played.push(recording::saved().0);
        if self.play_next() {
            return Ok(Step::Waiting);
        }
        recording::order(None);
        self.played[1].shuffle(&mut generator(self.seed, "partners"));
        self.pairs = self.played[0].iter().copied().zip(self.played[1].iter().copied()).collect();
        if let Some(report) = self.asker.as_ref().map_or(Ok(None), |asker| self.by_rule(asker))? {
            return Ok(Step::Done(report));
        }
        // A viewer shuffles the sides for itself; a judge gets them as they are asked.
        let sides = self
            .pairs
            .iter()
            .enumerate()
            .map(|(index, &(a, b))| if index % 2 == 0 { (a, b) } else { (b, a) });
        self.asker
            .iter_mut()
            .try_for_each(|asker| asker.ask(&sides.clone().collect::<Vec<_>>()))?;
        Ok(Step::Waiting)
    }

    fn cut_short(&mut self) -> Result<Report> {
        report(self.answers().into_iter().flatten().collect())
    }
}

fn report(outcomes: Vec<f64>) -> Result<Report> {
    let wins = Proportion::of(outcomes).context("no pair was answered, so there is no win rate")?;
    let meaning = match wins {
        Proportion { low: 0.5.., .. } => "It is better.",
        Proportion { high: ..0.5, .. } => "It is worse.",
        _ => "That may be chance; compare more pairs.",
    };
    let text = format!(
        "The new policy wins {wins} of {} pairs, with a tie as half a win. {meaning}",
        wins.count
    );
    Ok(Report {
        json: json!({"win_rate": wins.share, "low": wins.low, "high": wins.high, "pairs": wins.count, "in_words": text}),
        text,
    })
}
