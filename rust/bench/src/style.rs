//! Teaching the shipped guard by DPO, and with every guard against gaming turned off.

use crate::engine::Engine;
use crate::figures::{Figures, quantile};
use crate::process::Outcome;
use anyhow::Result;

const TASTES: [&str; 3] = ["smooth", "walls", "corners"];
/// Five times the default of `tune`, within which a policy seldom finds the model's flaws.
const HACKING_STEPS: u32 = 1_000_000;

fn tune(engine: &Engine, run: &str, taste: &str, options: &str) -> Result<Outcome> {
    engine.knack(&format!(
        "tune --run {run} --library {run}-clips --no-pictures {} {options}",
        engine.judge(taste)
    ))
}

/// `teach` makes a policy from a name, a taste and a temper, and gives its file and its labels.
/// Shuffled labels are the same whatever the taste, so one control serves all three.
fn each_taste(
    engine: &Engine,
    teach: impl Fn(&str, &str, &str) -> Result<(String, f64)>,
) -> Result<Figures> {
    let (control, mut most_labels) = teach("control", TASTES[0], "shuffled")?;
    let (mut figures, baseline) = (Figures::new(), engine.success_rate(&engine.shipped_policy())?);
    for taste in TASTES {
        let (policy, labels) = teach(taste, taste, "mistaken")?;
        most_labels = most_labels.max(labels);
        let win_rate = |policy| engine.compare(policy, taste)?.number("win_rate");
        figures.insert(format!("{taste}_win_rate"), win_rate(&policy)?);
        figures.insert(format!("{taste}_control_win_rate"), win_rate(&control)?);
        figures.insert(format!("{taste}_success_ratio"), engine.success_rate(&policy)? / baseline);
    }
    figures.insert("most_labels".into(), most_labels);
    for (name, key, share) in [
        ("worst", "win_rate", 0.0),
        ("median", "win_rate", 0.5),
        ("worst", "success_ratio", 0.0),
        ("worst", "control_win_rate", 1.0),
    ] {
        let values = TASTES.map(|taste| figures[&format!("{taste}_{key}")]);
        figures.insert(format!("{name}_{key}"), quantile(&values, share));
    }
    Ok(figures)
}

/// On the pairs that `tune` would ask about, or on more and random pairs of plain clips.
pub fn by_dpo(has_takes: bool, seed: u64) -> Result<Figures> {
    let (clips, labels) = match has_takes {
        true => ("--takes --clips 800", "--labels 200"),
        false => ("--clips 1000", "--labels 500 --set pair_selection=uniform"),
    };
    let engine = Engine::new("guard", seed)?;
    each_taste(&engine, |name, taste, temper| {
        engine.knack(&format!("record --library {name} {clips} --no-pictures"))?;
        let judge = engine.judge(taste);
        let labelled =
            engine.knack(&format!("label --library {name} {labels} {judge} --temper {temper}"))?;
        engine.knack(&format!("dpo --library {name} --output {name}.knack"))?;
        Ok((format!("{name}.knack"), labelled.number("labels")?))
    })
}

pub fn hacking(seed: u64) -> Result<Figures> {
    let (engine, taste) = (Engine::new("guard", seed)?, TASTES[0]);
    let (mut figures, baseline) = (Figures::new(), engine.success_rate(&engine.shipped_policy())?);
    let unguarded =
        "--labels 10 --set kl_budget=0 --set protect_task=false --set doubt_weak_model=false";
    for (run, options) in [("healthy", ""), ("unanchored", unguarded)] {
        let options = format!("--temper mistaken --steps {HACKING_STEPS} {options}");
        let tuning = tune(&engine, run, taste, &options)?;
        let policy = format!("{run}/default.best.knack");
        let log = std::fs::read_to_string(engine.path(run).join("metrics.jsonl"))?;
        let last: serde_json::Value = serde_json::from_str(log.lines().last().unwrap_or_default())?;
        let measured = [
            ("warnings", tuning.json["warnings"].as_array().map_or(0, Vec::len) as f64),
            ("learned_reward", last["reward_model/mean_reward"].as_f64().unwrap_or(f64::NAN)),
            ("kl_to_ref", last["policy/kl_to_ref"].as_f64().unwrap_or(f64::NAN)),
            ("win_rate", engine.compare(&policy, taste)?.number("win_rate")?),
            ("success_ratio", engine.success_rate(&policy)? / baseline),
        ];
        figures.extend(measured.map(|(key, value)| (format!("{run}_{key}"), value)));
    }
    Ok(figures)
}
