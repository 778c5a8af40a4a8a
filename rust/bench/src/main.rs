//! Experiments in the real engine; run them with `scripts/bench`.

mod engine;
mod rewards;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

/// What one seed of an experiment measured.
type Figures = BTreeMap<String, f64>;

#[derive(Clone, Copy, ValueEnum)]
enum Experiment {
    Cartpole,
    Pendulum,
    Guard,
    Forager,
}

/// Runs one experiment and ends with one line of JSON: the medians over the seeds.
#[derive(Parser)]
#[command(bin_name = "scripts/bench")]
struct Arguments {
    name: Experiment,
    #[arg(long, value_delimiter = ',', default_value = "1,2,3")]
    seeds: Vec<u64>,
}

fn main() -> Result<()> {
    let Arguments { name, seeds } = Arguments::parse();
    let mut results = Vec::new();
    for &seed in &seeds {
        let figures = match name {
            Experiment::Cartpole => rewards::learn("cartpole", 100_000, seed),
            Experiment::Pendulum => rewards::learn("pendulum", 500_000, seed),
            Experiment::Guard => rewards::learn("guard", 500_000, seed),
            Experiment::Forager => rewards::learn("forager", 500_000, seed),
        }?;
        println!("seed {seed}: {}", json!(figures));
        results.push(figures);
    }
    let mut summary = Map::from_iter([("seeds".to_owned(), json!(seeds))]);
    for key in results[0].keys() {
        let values = results.iter().filter_map(|figures| figures.get(key).copied());
        summary.insert(key.clone(), median(values.collect()).into());
    }
    println!("{}", Value::Object(summary));
    Ok(())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}
