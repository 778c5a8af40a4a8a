//! `probe`.

use super::{Job, JobContext, JobState, Report};
use crate::command::ProgressLine;
use crate::command::arguments::{Changes, LibraryOption};
use anyhow::Result;
use clap::Args;
use knack_data::clip::Id;
use knack_data::labels::{Choice, Label, Statistics, user_name};
use knack_data::preferences::{Dataset, behavior_in};
use knack_data::settings::Settings;
use knack_infer::files;
use knack_learn::reward_model::learning_curve;
use knack_play::paths;
use knack_run::workflows::fitted_model::FittedModel;
use knack_run::workflows::ranking::{rank, score_newest};
use serde_json::json;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    library: LibraryOption,
    /// Which behavior, if the library has several
    #[arg(long, value_name = "NAME")]
    behavior: Option<String>,
    /// How many clips to list of each kind
    #[arg(long, value_name = "N", default_value_t = 5)]
    top: usize,
    /// First mark this clip as wrong, so that it counts against others from now on
    #[arg(long, value_name = "CLIP")]
    wrong: Vec<String>,
    /// Also measure how accuracy grows with the number of labels
    #[arg(long)]
    curve: bool,
    /// Write the model here, for train --reward-model
    #[arg(long, value_name = "FILE")]
    save: Option<String>,
    #[command(flatten)]
    changes: Changes,
}

impl Job for Arguments {
    fn tick(&mut self, context: JobContext, _line: &mut ProgressLine) -> Result<JobState> {
        let (config, mut library) =
            (self.changes.config(&[])?, self.library.open(context.recording));
        for clip in &self.wrong {
            let clip = Id::parse(clip)?;
            library.add_label(Label::new(clip, clip, Choice::Wrong, &user_name()))?;
        }
        let behavior = behavior_in(&library, self.behavior.as_deref())?;
        let (settings, seed) =
            (config.apply(&behavior.name, &Settings::default())?, config.seed.unwrap_or(0));
        let dataset = Dataset::load(&library, &behavior)?;
        let fitted = FittedModel::new(&dataset, &settings, seed)?;
        if let Some(path) = &self.save {
            files::write_atomically(&paths::from_caller(path), &fitted.model.to_bytes()?)?;
        }

        let judges = Statistics::of(library.labels(), "").of_judges;
        let mut lines = vec![fitted.in_words()];
        let mut json = json!({
            "labels": Dataset::count_labels(&library, &behavior),
            "accuracy": fitted.accuracy.held_out,
            "accuracy_in_words": fitted.in_words(),
            "fit_seconds": fitted.seconds,
            "judge_pairs": judges.pairs,
            "judge_agreement": judges.share(),
        });
        for ranking in rank(score_newest(&library, &behavior, &fitted.model), self.top) {
            lines.push(ranking.in_words());
            json[ranking.key] = json!(ranking.clips);
        }
        if self.curve {
            let curve = learning_curve(&dataset, &settings, seed)?;
            lines.extend(
                curve
                    .iter()
                    .map(|(labels, accuracy)| format!("Fitted on {labels} labels: {accuracy}")),
            );
            json["curve"] = curve
                .iter()
                .map(|(labels, accuracy)| json!({"labels": labels, "accuracy": accuracy}))
                .collect();
        }
        Ok(JobState::Done(Report { text: lines.join("\n"), json }))
    }
}
