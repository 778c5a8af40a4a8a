//! `label`.

use super::label_collector::LabelCollector;
use super::{Job, JobContext, JobState, Report};
use crate::command::ProgressLine;
use crate::command::arguments::{Changes, Judging, LibraryOption};
use crate::judge::JudgeScript;
use anyhow::{Context, Result, ensure};
use clap::Args;
use knack_data::clip::{Clip, Id};
use knack_data::config::Config;
use knack_data::labels::{Judge, Label, Statistics};
use knack_data::preferences::{Dataset, behavior_in};
use knack_data::settings::{PairSelection, Settings};
use knack_infer::policy::Behavior;
use knack_play::session::Manual;
use knack_run::workflows::fitted_model::FittedModel;
use knack_run::workflows::label_rounds::round_size;
use serde_json::json;
use std::collections::{BTreeSet, HashSet};

const NEWEST_CLIPS: usize = 5000;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    library: LibraryOption,
    #[command(flatten)]
    judging: Judging,
    /// How many labels to have in all, counting those in the library [default: 200]
    #[arg(long, value_name = "N")]
    labels: Option<String>,
    /// Answer the pairs that people have answered instead, to see how well the judge agrees; stores nothing
    #[arg(long, conflicts_with = "labels")]
    check: bool,
    /// Which behavior, if the library has several
    #[arg(long, value_name = "NAME")]
    behavior: Option<String>,
    #[command(flatten)]
    changes: Changes,
}

pub struct Labelling {
    arguments: Arguments,
    config: Config,
    progress: Option<Progress>,
}

struct Progress {
    collector: LabelCollector,
    behavior: Behavior,
    settings: Settings,
    clips: Vec<(Id, Clip)>,
    awaited: usize,
    check: Option<Check>,
}

/// A judge under test. Its verdicts stay out of the library, where a model would learn from them.
struct Check {
    /// People's, and then the judge's.
    labels: Vec<Label>,
    /// The pairs that it has not answered yet.
    open: BTreeSet<(Id, Id)>,
}

impl Arguments {
    pub fn start(self, context: JobContext) -> Result<Labelling> {
        context.session.set_mode(Manual);
        Ok(Labelling {
            config: self.changes.config(&[("labels", &self.labels)])?,
            arguments: self,
            progress: None,
        })
    }
}

impl Labelling {
    fn begin(&self, context: JobContext) -> Result<Progress> {
        let judge = self
            .arguments
            .judging
            .load(self.config.seed.unwrap_or(0))?
            .context("label needs --judge; people label in the editor's Knack panel")?;
        let mut collector =
            LabelCollector::new(self.arguments.library.open(context.recording), Some(judge));
        let behavior = behavior_in(&collector.library, self.arguments.behavior.as_deref())?;
        let settings = self.config.apply(&behavior.name, &Settings::default())?;
        let fitting =
            collector.library.clips().rev().filter(|(_, info)| info.behavior.is_like(&behavior));
        let clips = collector.read_clips(fitting.map(|(id, _)| id).take(NEWEST_CLIPS))?;

        let awaited = collector.count_labels(&behavior);
        let check =
            self.arguments.check.then(|| Check::begin(&mut collector, &clips)).transpose()?;
        Ok(Progress { collector, behavior, settings, clips, awaited, check })
    }
}

impl Check {
    fn begin(collector: &mut LabelCollector, clips: &[(Id, Clip)]) -> Result<Self> {
        let known: HashSet<_> = clips.iter().map(|(id, _)| *id).collect();
        let mut labels = collector.library.labels().to_vec();
        labels.retain(|label| {
            let is_answer = label.judge == Judge::Person && label.choice.preference().is_some();
            is_answer && known.contains(&label.a) && known.contains(&label.b)
        });
        let open: BTreeSet<_> = labels.iter().map(Label::pair).collect();
        ensure!(
            !open.is_empty(),
            "no person has labelled anything here, so there is nothing to check against"
        );
        collector.ask(&Vec::from_iter(open.clone()))?;
        Ok(Self { labels, open })
    }

    /// Says whether every pair has its verdict.
    fn poll(&mut self, collector: &mut LabelCollector) -> Result<bool> {
        for verdict in
            collector.judge.as_mut().map_or(Ok(Vec::new()), JudgeScript::take_verdicts)?
        {
            self.open.remove(&verdict.pair());
            self.labels.push(verdict);
        }
        Ok(self.open.is_empty())
    }
}

impl Job for Labelling {
    fn tick(&mut self, context: JobContext, line: &mut ProgressLine) -> Result<JobState> {
        let Some(Progress { collector, behavior, settings, clips, awaited, check }) =
            &mut self.progress
        else {
            self.progress = Some(self.begin(context)?);
            return Ok(JobState::Waiting);
        };
        if let Some(check) = check {
            if check.poll(collector)? {
                return self.cut_short(context).map(JobState::Done);
            }
            line.show(|| collector.waiting_for(check.open.len()));
            collector.rest();
            return Ok(JobState::Waiting);
        }
        collector.poll()?;
        let labels = collector.count_labels(behavior);
        line.show(|| format!("{labels} of {} labels", settings.labels));
        if labels < *awaited {
            collector.rest();
            return Ok(JobState::Waiting);
        }
        if labels >= settings.labels {
            return self.cut_short(context).map(JobState::Done);
        }
        let seed = self.config.seed.unwrap_or(0);
        let dataset = (settings.pair_selection == PairSelection::Disagreement)
            .then(|| Dataset::load(&collector.library, behavior).ok());
        let fitted = dataset
            .flatten()
            .map(|dataset| FittedModel::new(&dataset, settings, seed))
            .transpose()?;
        let count = round_size(labels, settings);
        let asked = collector.ask_about(clips, count, fitted.as_ref(), settings, seed)?;
        ensure!(asked > 0, "every pair has been answered, with {labels} labels; record more clips");
        *awaited = labels + asked;
        Ok(JobState::Waiting)
    }

    fn cut_short(&mut self, _context: JobContext) -> Result<Report> {
        let Progress { collector, behavior, check, .. } =
            self.progress.as_ref().context("it ended before any label")?;
        let labels = collector.count_labels(behavior);
        let (compared, mut text, who) = match check {
            Some(check) => (&check.labels[..], "No label was stored.".into(), "The judge agrees"),
            None => (
                collector.library.labels(),
                format!("The library has {labels} labels."),
                "Judges agree",
            ),
        };
        let agreement = Statistics::of(compared, "").of_judges;
        if agreement.pairs > 0 {
            let percent = 100.0 * agreement.share();
            text += &format!(" {who} with people on {percent:.0}% of {} pairs.", agreement.pairs);
        } else if check.is_some() {
            text += " The judge decided none of the pairs.";
        }
        Ok(Report {
            text,
            json: json!({"labels": labels, "judge_pairs": agreement.pairs, "judge_agreement": agreement.share()}),
        })
    }
}
