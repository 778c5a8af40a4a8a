//! `probe`.

use super::{Job, JobContext, JobState, Report};
use crate::command::ProgressLine;
use crate::command::arguments::{Changes, LibraryOption};
use anyhow::{Context, Result};
use clap::Args;
use knack_data::clip::Id;
use knack_data::labels::{Choice, Label, Statistics, user_name};
use knack_data::preferences::{Dataset, behavior_in};
use knack_data::settings::Settings;
use knack_infer::files;
use knack_play::paths;
use knack_run::workflows::fitted_model::{FittedModel, explanation};
use knack_run::workflows::ranking::{rank, score_pool};
use knack_taste::guesses::{Guess, Struck};
use knack_taste::study::Study;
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
    /// First strike out the guess with this number, so that no reward model uses it from now on
    #[arg(long, value_name = "N")]
    strike: Option<usize>,
    /// First bring back every guess that was struck out
    #[arg(long, conflicts_with = "strike")]
    unstrike: bool,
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
        if self.unstrike {
            Struck::change(&library.folder, |struck| {
                struck.retain(|it| it.behavior != behavior.name)
            })?;
        }
        let mut study = Study::of_library(&library, behavior.clone(), seed)?;
        if let Some(number) = self.strike {
            let guess =
                explanation(&study, None).1.into_iter().zip(1..).find(|(_, it)| *it == number);
            let (guess, _) = guess.with_context(|| {
                format!("--strike: there is no guess {number}; run probe to list them")
            })?;
            Struck::change(&library.folder, |struck| struck.push(guess))?;
            study = Study::of_library(&library, behavior.clone(), seed)?;
        }
        let fitted = FittedModel::new(&study, &library, &settings, seed)?;
        if let Some(path) = &self.save {
            files::write_atomically(&paths::from_caller(path), &fitted.taste.to_bytes()?)?;
        }

        let judges = Statistics::of(library.labels(), "").of_judges;
        let (liked, guesses) = explanation(&study, Some(&fitted));
        let mut lines = vec![liked.clone()];
        lines.extend(guesses.iter().zip(1..).map(|(it, number)| {
            format!("  Guess {number}, {:.0}% likely: {}", 100.0 * it.chance, it.words)
        }));
        lines.extend(study.struck.of(&behavior).map(|it| format!("  Struck out: {}", it.words)));
        lines.push(fitted.in_words());
        let mut json = json!({
            "labels": Dataset::count_labels(&library, &behavior),
            "accuracy": fitted.accuracy.held_out,
            "accuracy_in_words": fitted.in_words(),
            "has_pattern": fitted.has_pattern(),
            "explanation": liked,
            "guesses": Vec::from_iter(guesses.iter().map(Guess::to_json)),
            "fit_seconds": fitted.seconds,
            "judge_pairs": judges.pairs,
            "judge_agreement": judges.share(),
        });
        for ranking in rank(score_pool(&study, &fitted.taste), self.top) {
            lines.push(ranking.in_words());
            json[ranking.key] = json!(ranking.clips);
        }
        if self.curve {
            let curve = fitted.learning_curve(study, &settings, seed)?;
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
