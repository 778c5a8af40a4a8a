//! Experiments in the real engine; run them with `scripts/bench`.

mod clips;
mod engine;
mod goals;
mod labels;
mod plot;
mod replay;
mod rewards;
mod sensors;
mod shortcut;
mod style;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use serde_json::json;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// What one seed of an experiment measured.
type Figures = BTreeMap<String, f64>;

#[derive(Clone, Copy, ValueEnum)]
enum Experiment {
    Cartpole,
    Pendulum,
    Guard,
    Forager,
    Shortcut,
    Clips,
    GuardStyle,
    GuardDpo,
    SmoothCartpole,
    LabelsOnly,
    LabelCurve,
    Hacking,
    NoisyDemos,
    PendulumSac,
    Reach,
    BitFlip,
    Push,
    PickAndPlace,
    Slide,
    Door,
    Replay,
    FirstAgent,
    Sensors,
}

/// Runs one experiment and ends with one line of JSON: the medians over the seeds. Every label
/// comes from a scripted judge that is wrong one time in ten, and whose rule the learner never sees.
#[derive(Parser)]
#[command(bin_name = "scripts/bench")]
struct Arguments {
    name: Experiment,
    #[arg(long, value_delimiter = ',', default_value = "1,2,3")]
    seeds: Vec<u64>,
    /// Where an experiment with curves draws them [default: runs/NAME.svg]
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
}

fn main() -> Result<()> {
    let Arguments { name, seeds, plot } = Arguments::parse();
    let spelt = name.to_possible_value().unwrap_or_default();
    let plot = plot.unwrap_or_else(|| format!("runs/{}.svg", spelt.get_name()).into());
    let (mut results, mut curves) = (Vec::new(), Vec::new());
    for &seed in &seeds {
        let figures = match name {
            Experiment::Cartpole => rewards::learn("cartpole", 100_000, seed),
            Experiment::Pendulum => rewards::learn("pendulum", 500_000, seed),
            Experiment::Guard => rewards::learn("guard", 500_000, seed),
            Experiment::Forager => rewards::learn("forager", 500_000, seed),
            Experiment::Shortcut => shortcut::compare(seed),
            Experiment::Clips => clips::measure(seed),
            Experiment::GuardStyle => style::tuned(seed),
            Experiment::GuardDpo => style::by_dpo(seed),
            Experiment::Hacking => style::hacking(seed),
            Experiment::SmoothCartpole => labels::smooth_cartpole(seed),
            Experiment::LabelsOnly => labels::labels_only(seed),
            Experiment::LabelCurve => labels::curve(seed),
            Experiment::NoisyDemos => labels::noisy_demonstrations(seed),
            Experiment::PendulumSac => {
                rewards::learn_with("pendulum", 20_000, "--set algorithm=sac", seed)
            }
            Experiment::Reach => goals::learn(&goals::REACH, seed, &mut curves),
            Experiment::BitFlip => goals::learn(&goals::BIT_FLIP, seed, &mut curves),
            Experiment::Push => goals::learn(&goals::PUSH, seed, &mut curves),
            Experiment::PickAndPlace => goals::learn(&goals::PICK_AND_PLACE, seed, &mut curves),
            Experiment::Slide => goals::learn(&goals::SLIDE, seed, &mut curves),
            Experiment::Door => goals::door(seed),
            Experiment::FirstAgent => rewards::learn("first_agent", 50_000, seed),
            Experiment::Sensors => sensors::measure(seed),
            Experiment::Replay => replay::measure(seed),
        }?;
        println!("seed {seed}: {}", json!(figures));
        results.push(figures);
    }
    let over_seeds = |key: &String| {
        (
            key.clone(),
            median(results.iter().filter_map(|figures| figures.get(key).copied()).collect()),
        )
    };
    let mut medians: Figures = results[0].keys().map(over_seeds).collect();
    match name {
        Experiment::GuardStyle => style::add_worst(&mut medians),
        Experiment::GuardDpo => style::add_median(&mut medians),
        Experiment::LabelCurve => labels::CHART.draw(&plot, &labels::curves(&medians))?,
        _ if !curves.is_empty() => goals::CHART.draw(&plot, &curves)?,
        _ => {}
    }
    let mut summary = json!(medians);
    summary["seeds"] = json!(seeds);
    println!("{summary}");
    Ok(())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

fn figures<const N: usize>(pairs: [(&str, f64); N]) -> Figures {
    pairs.map(|(key, value)| (key.to_owned(), value)).into()
}
