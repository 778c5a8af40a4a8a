//! What `train` says of each behaviour, in its status and its JSON.

use super::figures;
use super::status::joined;
use crate::modes::BehaviorReport;
use knack_data::run_folder::RunFolder;
use knack_learn::trainer::Status;
use knack_run::league::ladder::RUNGS;
use knack_run::league::{Rated, Standing};
use serde_json::{Value, json};

pub fn describe<'a>(
    statuses: impl Iterator<Item = &'a Status>,
    reports: &[BehaviorReport],
    folder: &RunFolder,
) -> Value {
    let describe = |(status, report): (&Status, &BehaviorReport)| {
        let name = &status.policy.behavior.name;
        let about = json!({
            "steps": status.counters.steps,
            "evaluation_steps": report.evaluation_steps,
            "shipped": report.best,
            "shipped_in_words": figures::of_best(status.score.as_ref(), report),
            "action_noise": report.best_policy.map(|(_, noise)| noise),
            "can_succeed": report.can_succeed,
            "carried": report.carried,
            "recent": status.score,
            "warnings": status.warnings,
            "advice": status.advice.iter().chain(&report.notes).collect::<Vec<_>>(),
            "policy": folder.best_policy(name).to_string_lossy(),
            "rating": report.standing.as_ref().map(|standing| &standing.best),
            "against_given": report.standing.as_ref().map(|standing| &standing.against_given),
            "ladder": report.standing.as_ref().and_then(|it| ladder(it, name, folder)),
            "ladder_in_words": figures::of_ladder(report),
        });
        (name.clone(), about)
    };
    Value::Object(statuses.zip(reports).map(describe).collect())
}

fn ladder(standing: &Standing, behavior: &str, folder: &RunFolder) -> Option<Value> {
    let describe = |(rung, rated): (&str, &Rated)| {
        let file = json!({"policy": folder.rung(behavior, rung).to_string_lossy()});
        (rung.to_owned(), joined(file, &json!(rated)))
    };
    Some(RUNGS.into_iter().zip(standing.ladder.as_ref()?).map(describe).collect())
}
