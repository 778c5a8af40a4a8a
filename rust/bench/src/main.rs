//! Experiments in the real engine; run them with `scripts/bench`.

mod clips;
mod demos;
mod encoders;
mod engine;
mod export;
mod faults;
mod figures;
mod game;
mod goals;
mod growth;
mod interop;
mod kernels;
mod labels;
mod learners;
mod memory;
mod pendulum;
mod plot;
mod process;
mod quadruped;
mod race;
mod replay;
mod rewards;
mod rivals;
mod sensors;
mod shortcut;
mod smoothness;
mod speed;
mod style;
mod suite;
mod takeover;
mod tastes;

use anyhow::{Context, Result, ensure};
use clap::{Parser, builder::PossibleValuesParser};
use figures::{Figures, Summary, ratios_to_base, rounded, summarize};
use serde_json::json;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

type Experiment = fn(&Arguments, u64) -> Result<Figures>;

const EXPERIMENTS: &[(&str, Experiment)] = &[
    ("suite", Arguments::run_suite),
    ("cartpole", |_, seed| rewards::learn("cartpole", 100_000, "", seed)),
    ("pendulum", |_, seed| rewards::learn("pendulum", 500_000, "", seed)),
    ("pendulum-sac", |_, seed| rewards::learn("pendulum", 20_000, "--set algorithm=sac", seed)),
    ("guard", |_, seed| rewards::learn("guard", 500_000, "", seed)),
    ("forager", |_, seed| rewards::learn("forager", 500_000, "", seed)),
    ("first-agent", |_, seed| rewards::learn("first_agent", 50_000, "", seed)),
    ("hopper", |_, seed| rewards::learn("hopper", 500_000, "", seed)),
    ("shortcut", |_, seed| shortcut::compare(seed)),
    ("quadruped", |args, seed| quadruped::walk(&args.tastes, seed)),
    ("smoothness", |args, seed| smoothness::compare(&args.tasks, seed)),
    ("recall", |_, seed| memory::recall(seed)),
    ("sentry", |_, seed| memory::sentry(seed)),
    ("recurrent-peer", |_, seed| memory::beside_peer(seed)),
    ("crossing", |_, seed| encoders::crossing(seed)),
    ("camera", |_, seed| encoders::camera(seed)),
    ("tastes", |args, seed| tastes::taught(&args.tastes, args.labels, seed)),
    ("taste-ceilings", |args, seed| tastes::ceilings(&args.tastes, seed)),
    ("jump-less", |args, seed| demos::jump_less(args.game.as_deref(), seed)),
    ("guard-dpo", |_, seed| style::by_dpo(false, seed)),
    ("guard-dpo-takes", |_, seed| style::by_dpo(true, seed)),
    ("hacking", |_, seed| style::hacking(seed)),
    ("smooth-cartpole", |_, seed| labels::smooth_cartpole(seed)),
    ("labels-only", |_, seed| labels::labels_only(seed)),
    ("noisy-demos", |_, seed| labels::noisy_demonstrations(seed)),
    ("reach", |_, seed| goals::REACH.learn(seed)),
    ("bit-flip", |_, seed| goals::BIT_FLIP.learn(seed)),
    ("push", |_, seed| goals::PUSH.learn(seed)),
    ("pick-and-place", |_, seed| goals::PICK_AND_PLACE.learn(seed)),
    ("slide", |_, seed| goals::SLIDE.learn(seed)),
    ("door", |_, seed| goals::door(seed)),
    ("replay", |_, seed| replay::measure(seed)),
    ("learner-ppo", |args, seed| learners::ppo().measure(seed, args.peer.as_deref(), args.sb3)),
    ("learner-sac", |args, seed| learners::sac().measure(seed, args.peer.as_deref(), args.sb3)),
    ("kernels", |_, seed| kernels::measure(seed)),
    ("engine", |args, seed| speed::engine(args.base_project()?.as_deref(), seed)),
    ("crowd", |_, seed| speed::crowd(seed)),
    ("live", |args, seed| speed::live(args.base_project()?.as_deref(), seed)),
    ("workers", |args, seed| speed::workers(args.game.as_deref(), seed)),
    ("ballchase", |args, seed| args.race_peer("ballchase", seed)),
    ("jumperhard", |args, seed| args.race_peer("jumperhard", seed)),
    ("takeover", |args, seed| takeover::learn(args.game.as_deref(), seed)),
    ("platformer", |args, seed| demos::PLATFORMER.learn(args.game.as_deref(), seed)),
    ("dodge", |args, seed| encoders::dodge(args.game.as_deref(), seed)),
    ("pong", |args, seed| rivals::pong(args.game.as_deref(), seed)),
    ("duel", |_, seed| rivals::duel(seed)),
    ("tic-tac-toe", |_, seed| rivals::tic_tac_toe(seed)),
    ("rock-paper-scissors", |_, seed| rivals::rock_paper_scissors(seed)),
    ("sacrifice", |_, seed| rivals::sacrifice(seed)),
    ("teams", |_, seed| rivals::teams(seed)),
    ("van", |args, seed| demos::van(args.game.as_deref(), seed)),
    ("carry", |args, seed| demos::carry(args.game.as_deref(), seed)),
    ("retarget", |_, seed| demos::retarget(seed)),
    ("skill", |_, seed| demos::skill(seed)),
    ("interop", |_, seed| interop::check(seed)),
    ("ray-cluster", |_, seed| interop::on_two_hosts(seed)),
    ("onnx-encoders", |_, seed| interop::check_encoders(seed)),
    ("faults", |_, seed| faults::measure(seed)),
    ("soak", |_, seed| growth::soak(seed)),
    ("tenfold", |_, seed| growth::tenfold(seed)),
    ("clips", |_, seed| clips::measure(seed)),
    ("sensors", |_, seed| sensors::measure(seed)),
];

/// These need no Godot, so another build of them is another `knack-bench` program.
const WITHOUT_GODOT: [&str; 4] = ["learner-ppo", "learner-sac", "kernels", "replay"];
/// These put the other build among their own runs, which is closer than one seed after another.
const PAIRED: [&str; 3] = ["suite", "engine", "live"];

/// Runs one experiment, and ends with each figure's median and range over the seeds: as a table,
/// and as one line of JSON that also has every seed's value. Every label comes from a scripted
/// judge that is wrong one time in ten, and whose rule the learner never sees.
#[derive(Parser)]
#[command(bin_name = "scripts/bench")]
struct Arguments {
    #[arg(value_parser = PossibleValuesParser::new(EXPERIMENTS.iter().map(|it| it.0)))]
    name: String,
    /// [default: 1,2,3; for `faults` and `soak`, 1]
    #[arg(long, value_delimiter = ',')]
    seeds: Vec<u64>,
    /// Where an experiment with curves draws them [default: runs/NAME.svg]
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// The project of the demo that the experiment is named after (for `carry` and `jump-less`, the
    /// platformer), or of a game for Godot RL Agents: any for `takeover`; `workers` uses the guard without one
    #[arg(long, value_name = "DIR")]
    game: Option<PathBuf>,
    /// For `suite`: the folder with checkouts of godot-demo-projects and godot_rl_agents_examples
    #[arg(long, value_name = "DIR")]
    games: Option<PathBuf>,
    /// For `suite`: names of tasks, `quick` or `long` [default: all but the long ones]. For
    /// `smoothness`: only these cases
    #[arg(long, value_delimiter = ',', value_name = "NAME,...")]
    tasks: Vec<String>,
    /// For `suite`: a setting of this build's runs
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// For `tastes`, `taste-ceilings` and `quadruped`: only these, and no control
    #[arg(long, value_delimiter = ',', value_name = "NAME,...")]
    tastes: Vec<String>,
    /// For `tastes`: in place of the default
    #[arg(long, value_name = "N")]
    labels: Option<u32>,
    /// Leave Godot RL Agents itself out of `ballchase` and `jumperhard`
    #[arg(long)]
    no_peer: bool,
    /// For `learner-*`: a program that takes a seed, does the same work, and prints the lines
    /// "Time: SECONDSs" and "Final return: RETURN"
    #[arg(long, value_name = "FILE")]
    peer: Option<PathBuf>,
    /// For `learner-*`: time Stable-Baselines3 too
    #[arg(long)]
    sb3: bool,
    /// Measure another build too, and add the keys `base/KEY` and `over_base/KEY`. It is a checkout
    /// that has run in Godot, or for `learner-*`, `kernels` and `replay`, its `knack-bench` program
    #[arg(long, value_name = "PATH")]
    against: Option<PathBuf>,
}

impl Arguments {
    fn run_suite(&self, seed: u64) -> Result<Figures> {
        let (games, base) = (self.games.as_deref(), self.base_project()?);
        suite::Suite { tasks: &self.tasks, games, settings: &self.set, base: base.as_deref() }
            .run(seed)
    }

    fn race_peer(&self, task: &str, seed: u64) -> Result<Figures> {
        takeover::beside_peer(task, self.game.as_deref(), !self.no_peer, seed)
    }

    fn base_project(&self) -> Result<Option<PathBuf>> {
        let Some(base) = &self.against else { return Ok(None) };
        let project = std::path::absolute(base.join("godot_project"))?;
        ensure!(
            project.join(".godot").exists(),
            "{base:?} is no checkout that has run in Godot; run `scripts/bench cartpole` in it"
        );
        Ok(Some(project))
    }

    /// The figures of the other build, under `base/KEY`.
    fn run_base(&self, base: &Path, seed: u64) -> Result<Figures> {
        let mut bench;
        if WITHOUT_GODOT.contains(&&*self.name) {
            ensure!(base.is_file(), "for {}, --against takes a knack-bench program", self.name);
            bench = Command::new(base.canonicalize()?);
        } else {
            bench = Command::new(std::env::current_exe()?);
            bench.envs(self.base_project()?.map(|project| ("KNACK_PROJECT", project)));
        }
        // Its policies and plots must not replace ours.
        let folder = tempfile::tempdir()?;
        if let Some(game) = &self.game {
            bench.arg("--game").arg(game.canonicalize()?);
        }
        bench.args([&self.name, "--no-peer", "--seeds", &seed.to_string()]).current_dir(&folder);
        let (text, start) = (process::output_of(&mut bench)?, format!("seed {seed}: "));
        let line = text.lines().find_map(|line| line.strip_prefix(&start)).context("no figures")?;
        let figures: BTreeMap<String, Option<f64>> = serde_json::from_str(line)?;
        let renamed =
            figures.iter().map(|(key, it)| (format!("base/{key}"), it.unwrap_or(f64::NAN)));
        Ok(renamed.collect())
    }
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let name = arguments.name.as_str();
    let (_, experiment) = EXPERIMENTS.iter().find(|it| it.0 == name).context("unknown name")?;
    let seeds = match (&arguments.seeds[..], name) {
        ([], "faults" | "soak") => &[1][..],
        ([], _) => &[1, 2, 3],
        (given, _) => given,
    };
    let mut results = Vec::new();
    for (index, &seed) in seeds.iter().enumerate() {
        // Each build goes first in turn, so that a machine that drifts favours neither.
        let base = arguments.against.as_deref().filter(|_| !PAIRED.contains(&name));
        let run_base = |turn| match base {
            Some(base) if index % 2 == turn => arguments.run_base(base, seed),
            _ => Ok(Figures::new()),
        };
        let mut figures = run_base(0)?;
        figures.extend(experiment(&arguments, seed)?);
        figures.extend(run_base(1)?);
        figures.extend(ratios_to_base(&figures));
        println!("seed {seed}: {}", json!(figures));
        results.push(figures);
    }
    let summaries = summarize(&results);
    println!("| Key | Median | Least | Greatest |\n|---|---|---|---|");
    for (key, Summary { median, min, max, .. }) in &summaries {
        println!("| {key} | {} | {} | {} |", rounded(*median), rounded(*min), rounded(*max));
    }
    println!("{}", json!({"name": name, "seeds": seeds, "figures": summaries}));
    if summaries.keys().any(|key| key.contains('@')) {
        goals::CHART
            .draw(&arguments.plot.unwrap_or(format!("runs/{name}.svg").into()), &summaries)?;
    }
    Ok(())
}
