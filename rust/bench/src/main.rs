//! Experiments in the real engine; run them with `scripts/bench`.

mod clips;
mod engine;
mod export;
mod faults;
mod goals;
mod growth;
mod interop;
mod kernels;
mod labels;
mod learners;
mod pendulum;
mod plot;
mod replay;
mod rewards;
mod sensors;
mod shortcut;
mod speed;
mod style;
mod takeover;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use export::Export;
use serde_json::json;
use std::collections::BTreeMap;
use std::path::PathBuf;
use takeover::Contest;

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
    Ballchase,
    Jumperhard,
    /// Any other game for Godot RL Agents
    Takeover,
    Interop,
    LearnerPpo,
    LearnerSac,
    Kernels,
    Engine,
    Crowd,
    Live,
    Workers,
    Faults,
    Soak,
    Tenfold,
}

/// Runs one experiment and ends with one line of JSON: the medians over the seeds. Every label
/// comes from a scripted judge that is wrong one time in ten, and whose rule the learner never sees.
#[derive(Parser)]
#[command(bin_name = "scripts/bench")]
struct Arguments {
    name: Experiment,
    /// [default: 1,2,3; for `faults` and `soak`, 1]
    #[arg(long, value_delimiter = ',')]
    seeds: Vec<u64>,
    /// Where an experiment with curves draws them [default: runs/NAME.svg]
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// The project of a game for Godot RL Agents; `workers` uses the guard without one
    #[arg(long, value_name = "DIR")]
    game: Option<PathBuf>,
    /// Leave Godot RL Agents itself out of `ballchase` and `jumperhard`
    #[arg(long)]
    no_peer: bool,
    /// For `learner-*`: a program that does the same work, and prints "Time: SECONDSs"
    #[arg(long, value_name = "FILE")]
    peer: Option<PathBuf>,
    /// For `learner-*`: time Stable-Baselines3 too
    #[arg(long)]
    sb3: bool,
}

type Trial<'a> = Box<dyn FnMut(u64, &mut Vec<plot::Curve>) -> Result<Figures> + 'a>;

impl Arguments {
    /// Does what all seeds share, and gives what to do for each.
    fn prepare(&self) -> Result<Trial<'_>> {
        fn plain<'a>(trial: impl Fn(u64) -> Result<Figures> + 'a) -> Trial<'a> {
            Box::new(move |seed, _| trial(seed))
        }
        let learn = |example, steps| plain(move |seed| rewards::learn(example, steps, seed));
        let reach =
            |task| -> Trial { Box::new(move |seed, curves| goals::learn(task, seed, curves)) };
        let contest = |task| {
            let game = self.game.as_ref().context("name the game's project with --game")?;
            let contest = Contest::new(task, game, !self.no_peer)?;
            anyhow::Ok(plain(move |seed| contest.run(seed)))
        };
        let race = |workload: learners::Workload| {
            plain(move |seed| workload.measure(seed, self.peer.as_deref(), self.sb3))
        };
        Ok(match self.name {
            Experiment::Cartpole => learn("cartpole", 100_000),
            Experiment::Pendulum => learn("pendulum", 500_000),
            Experiment::Guard => learn("guard", 500_000),
            Experiment::Forager => learn("forager", 500_000),
            Experiment::FirstAgent => learn("first_agent", 50_000),
            Experiment::PendulumSac => {
                plain(|seed| rewards::learn_with("pendulum", 20_000, "--set algorithm=sac", seed))
            }
            Experiment::Shortcut => plain(shortcut::compare),
            Experiment::Clips => plain(clips::measure),
            Experiment::GuardStyle => plain(style::tuned),
            Experiment::GuardDpo => plain(style::by_dpo),
            Experiment::Hacking => plain(style::hacking),
            Experiment::SmoothCartpole => plain(labels::smooth_cartpole),
            Experiment::LabelsOnly => plain(labels::labels_only),
            Experiment::LabelCurve => plain(labels::curve),
            Experiment::NoisyDemos => plain(labels::noisy_demonstrations),
            Experiment::Reach => reach(&goals::REACH),
            Experiment::BitFlip => reach(&goals::BIT_FLIP),
            Experiment::Push => reach(&goals::PUSH),
            Experiment::PickAndPlace => reach(&goals::PICK_AND_PLACE),
            Experiment::Slide => reach(&goals::SLIDE),
            Experiment::Door => plain(goals::door),
            Experiment::Sensors => plain(sensors::measure),
            Experiment::Replay => plain(replay::measure),
            Experiment::Ballchase => contest(&takeover::BALL_CHASE)?,
            Experiment::Jumperhard => contest(&takeover::JUMPER_HARD)?,
            Experiment::Takeover => contest(&takeover::ANY_GAME)?,
            Experiment::Interop => {
                let game = Export::of_example("cartpole")?;
                plain(move |seed| interop::check(&game, seed))
            }
            Experiment::LearnerPpo => race(learners::ppo()),
            Experiment::LearnerSac => race(learners::sac()),
            Experiment::Kernels => plain(kernels::measure),
            Experiment::Engine => plain(speed::engine),
            Experiment::Crowd => plain(speed::crowd),
            Experiment::Live => plain(speed::live),
            Experiment::Faults => plain(faults::measure),
            Experiment::Soak => plain(growth::soak),
            Experiment::Tenfold => plain(growth::tenfold),
            Experiment::Workers => {
                let game = match &self.game {
                    Some(project) => Export::new(project, None, true)?,
                    None => Export::of_example("guard")?,
                };
                plain(move |seed| speed::workers(&game, seed))
            }
        })
    }
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let (Arguments { name, seeds, plot, .. }, mut trial) = (&arguments, arguments.prepare()?);
    let seeds = match (&seeds[..], name) {
        ([], Experiment::Faults | Experiment::Soak) => &[1][..],
        ([], _) => &[1, 2, 3],
        (given, _) => given,
    };
    let spelt = name.to_possible_value().unwrap_or_default();
    let plot = plot.clone().unwrap_or_else(|| format!("runs/{}.svg", spelt.get_name()).into());
    let (mut results, mut curves) = (Vec::new(), Vec::new());
    for &seed in seeds {
        let figures = trial(seed, &mut curves)?;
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
        // A median could hide a loss.
        Experiment::Faults => medians
            .iter_mut()
            .for_each(|(key, total)| *total = results.iter().map(|figures| figures[key]).sum()),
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
