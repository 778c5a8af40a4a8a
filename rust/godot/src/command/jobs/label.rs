//! `label`.

use super::label_collector::LabelCollector;
use super::{Job, JobContext, JobState, Report};
use crate::command::ProgressLine;
use crate::command::arguments::{Changes, Judging, LibraryOption};
use crate::judge::JudgeScript;
use anyhow::{Context, Result, ensure};
use clap::Args;
use knack_data::clip::Id;
use knack_data::config::Config;
use knack_data::labels::{Judge, Label, Statistics};
use knack_data::preferences::behavior_in;
use knack_data::settings::Settings;
use knack_infer::policy::Behavior;
use knack_play::session::Manual;
use knack_taste::study::Study;
use serde_json::json;
use std::collections::BTreeSet;

/// The terms are listed anew each time that the labels have grown by this factor.
const GROWTH: f64 = 1.5;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    library: LibraryOption,
    #[command(flatten)]
    judging: Judging,
    /// How many labels to have in all, counting those in the library [default: 50]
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
    study: Study,
    settings: Settings,
    /// The labels when pairs were last chosen, and when the terms were last listed.
    asked_at: Option<usize>,
    listed_at: usize,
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
        let listed_at = collector.count_labels(&behavior).max(settings.first_round_labels);
        let check =
            self.arguments.check.then(|| Check::begin(&mut collector, &behavior)).transpose()?;
        let study = Study::of_library(&collector.library, behavior, self.config.seed.unwrap_or(0))?;
        Ok(Progress { collector, study, settings, asked_at: None, listed_at, check })
    }
}

impl Check {
    fn begin(collector: &mut LabelCollector, behavior: &Behavior) -> Result<Self> {
        let is_known =
            |id| collector.library.info(id).is_some_and(|it| it.behavior.is_like(behavior));
        let mut labels = collector.library.labels().to_vec();
        labels.retain(|label| {
            let is_answer = label.judge == Judge::Person && label.choice.preference().is_some();
            is_answer && is_known(label.a) && is_known(label.b)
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
        let Some(Progress { collector, study, settings, asked_at, listed_at, check }) =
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
        let labels = collector.count_labels(&study.behavior);
        line.show(|| format!("{labels} of {} labels", settings.labels));
        if labels >= settings.labels {
            return self.cut_short(context).map(JobState::Done);
        }
        if asked_at.replace(labels) == Some(labels) {
            collector.rest();
            return Ok(JobState::Waiting);
        }
        if study.read_library(&collector.library)? || labels as f64 >= GROWTH * *listed_at as f64 {
            *listed_at = labels;
            study.reconsider();
        } else {
            study.weigh();
        }
        let wanted = (settings.labels - labels).min(settings.round_labels.max(labels / 4));
        let open = collector.keep_asking(study, wanted, settings)?;
        ensure!(open > 0, "every pair has been answered, with {labels} labels; record more clips");
        Ok(JobState::Waiting)
    }

    fn cut_short(&mut self, _context: JobContext) -> Result<Report> {
        let Progress { collector, study, check, .. } =
            self.progress.as_ref().context("it ended before any label")?;
        let labels = collector.count_labels(&study.behavior);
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
