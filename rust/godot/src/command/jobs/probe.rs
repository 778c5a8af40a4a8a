//! `probe`.

use super::rounds::Fitted;
use super::{Job, Report, Step};
use crate::command::ProgressLine;
use crate::command::arguments::{Changes, Shelf};
use crate::paths;
use anyhow::Result;
use clap::Args;
use knack_data::clip::Id;
use knack_data::labels::{Choice, Label, Statistics, user_name};
use knack_data::preferences::{Dataset, behavior_in};
use knack_data::settings::Settings;
use knack_infer::files;
use knack_learn::reward_model::learning_curve;
use serde_json::json;

const NEWEST_CLIPS: usize = 2000;

/// From a clip's score and spread; the lowest is listed first.
type Rank = fn((f32, f32)) -> f32;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    shelf: Shelf,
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
    fn tick(&mut self, _line: &mut ProgressLine) -> Result<Step> {
        let (config, mut library) = (self.changes.config(&[])?, self.shelf.open());
        for clip in &self.wrong {
            let clip = Id::parse(clip)?;
            library.add_label(Label::new(clip, clip, Choice::Wrong, &user_name()))?;
        }
        let behavior = behavior_in(&library, self.behavior.as_deref())?;
        let (settings, seed) =
            (config.apply(&behavior.name, &Settings::default())?, config.seed.unwrap_or(0));
        let dataset = Dataset::load(&library, &behavior)?;
        let fitted = Fitted::new(&dataset, &settings, seed)?;
        if let Some(path) = &self.save {
            files::write_atomically(&paths::from_caller(path), &fitted.model.to_bytes()?)?;
        }

        let fitting = library
            .clips()
            .rev()
            .filter(|(_, info)| !info.is_remainder && info.behavior.is_like(&behavior));
        let readable = fitting
            .take(NEWEST_CLIPS)
            .filter_map(|(id, _)| Some((id, library.folder.read_clip(id).ok()?)));
        let mut judged: Vec<_> =
            readable.map(|(id, clip)| (id, fitted.model.judge(&clip))).collect();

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
        let kinds: [(_, _, Rank); 3] = [
            ("best", "It likes best", |(score, _)| -score),
            ("worst", "It likes least", |(score, _)| score),
            ("unsure", "It is least sure of", |(_, spread)| -spread),
        ];
        for (key, title, rank) in kinds {
            judged.sort_by(|a, b| rank(a.1).total_cmp(&rank(b.1)));
            let top = || judged.iter().take(self.top);
            lines.push(format!("{title}:"));
            lines.extend(top().map(|(id, (score, spread))| {
                format!("  {id}  score {score:+.2}, give or take {spread:.2}")
            }));
            json[key] = top()
                .map(|(id, (score, spread))| json!({"id": id, "score": score, "spread": spread}))
                .collect();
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
        Ok(Step::Done(Report { text: lines.join("\n"), json }))
    }
}
