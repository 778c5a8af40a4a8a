//! Four of Godot's demo projects, with their scripts unchanged, and what an edit costs a policy.

use crate::engine::{Engine, root};
use crate::figures::{Figures, figures};
use crate::game::Game;
use crate::process::Outcome;
use anyhow::{Context, Result};
use std::path::Path;

const PLAYERS: &str = "--skill 1,0.75,0.5,0.25,0 --baselines random,idle";

/// A game as "Make This Character Learn" sets it up.
pub struct Demo {
    scene: &'static str,
    /// For each: its path, the seconds of an episode, and what it is paid for.
    bodies: &'static [(&'static str, u32, &'static str)],
    steps: u32,
    episodes: u32,
    /// The options of `eval` that say who is scored.
    players: &'static str,
}

pub const PLATFORMER: Demo = Demo {
    scene: "game_singleplayer",
    bodies: &[("Level/Player", 60, "CoinCollected=GOOD")],
    steps: 120_000,
    episodes: 30,
    // Its episodes are slow.
    players: "--baselines random",
};
pub const DODGE: Demo = Demo {
    scene: "main",
    bodies: &[("Player", 30, "Hit=LOSES Time=GOOD")],
    steps: 200_000,
    episodes: 200,
    players: PLAYERS,
};

pub fn open(project: Option<&Path>) -> Result<Game> {
    Game::with_knack(project.context("name the demo's project with --game")?)
}

/// `PLAYER_KEY` for each player of an `eval`.
pub fn by_player(scores: &Outcome, key: &str) -> Result<Figures> {
    let figure = |player: &serde_json::Value| {
        let name = player["player"].as_str()?.replace(' ', "_");
        Some((format!("{name}_{key}"), player[key].as_f64()?))
    };
    let players = scores.json["players"].as_array();
    players.and_then(|all| all.iter().map(figure).collect()).context("eval listed no players")
}

impl Demo {
    /// For an experiment that only sets it up.
    pub const fn of(
        scene: &'static str,
        bodies: &'static [(&'static str, u32, &'static str)],
    ) -> Self {
        Self { scene, bodies, steps: 0, episodes: 0, players: "" }
    }

    pub fn set_up(&self, game: &Game, name: &str, unticked: &str) -> Result<()> {
        for (index, (body, seconds, rewards)) in self.bodies.iter().enumerate() {
            let source = if index == 0 { self.scene } else { name };
            let scenes = format!("res://{source}.tscn {body} res://{name}.tscn");
            game.set_up(&format!("{scenes} {seconds} {rewards} {unticked}"))?;
        }
        Ok(())
    }

    fn evaluate(&self, game: &Game, scene: &str, options: &str, seed: u64) -> Result<Outcome> {
        let episodes = format!("--episodes {} --seed {}", self.episodes, 1000 + seed);
        game.knack(scene, &format!("eval {options} {episodes}"))
    }

    pub fn learn(&self, project: Option<&Path>, seed: u64) -> Result<Figures> {
        let game = open(project)?;
        self.set_up(&game, "learning", "")?;
        let arguments = format!("train --run trained --steps {} --seed {seed}", self.steps);
        let training = game.knack("learning", &arguments)?;
        let scores =
            self.evaluate(&game, "learning", &format!("--run trained {}", self.players), seed)?;
        let mut figures = by_player(&scores, "mean_return")?;
        figures.extend(by_player(&scores, "mean_length")?);
        figures.insert("seconds".into(), training.seconds);
        Ok(figures)
    }
}

/// The platformer gets a sensor and an action that it was trained without.
pub fn carry(project: Option<&Path>, seed: u64) -> Result<Figures> {
    let game = open(project)?;
    PLATFORMER.set_up(&game, "before", "-NearestEnemy -Shoot")?;
    PLATFORMER.set_up(&game, "after", "")?;
    game.knack("before", &format!("train --run before --steps 40000 --seed {seed}"))?;
    // Its first update: the first policy that it could be scored with.
    game.knack(
        "after",
        &format!("train --run after --start-from before --steps 2048 --seed {seed}"),
    )?;
    let score = |name| {
        let options = format!("--policy {name}/player.best.knack");
        PLATFORMER.evaluate(&game, name, &options, seed)?.number("mean_return")
    };
    let (before, after) = (score("before")?, score("after")?);
    Ok(figures([
        ("before_mean_return", before),
        ("after_mean_return", after),
        ("return_kept", after / before),
    ]))
}

/// The platformer's player is taught to jump less. The judge's score is minus its jumps in a step.
pub fn jump_less(project: Option<&Path>, seed: u64) -> Result<Figures> {
    let game = open(project)?;
    PLATFORMER.set_up(&game, "learning", "")?;
    let knack = |arguments: &str| game.knack("learning", arguments);
    let (judged, steps) = ("--judge res://bench/jump_less.gd --no-pictures", PLATFORMER.steps);
    knack(&format!("train --run plain --steps {steps} --seed {seed}"))?;
    let tuning = knack(&format!(
        "tune --policy plain/player.best.knack --run taught --library clips {judged} --temper mistaken --steps {steps} --seed {seed}"
    ))?;
    eprintln!("{} {}", tuning.json["explanation"], tuning.json["task"]);
    let fresh = format!("--episodes 32 --pairs 1 --library compared --seed {}", 2000 + seed);
    let compared = knack(&format!("compare --run taught {judged} {fresh}"))?;
    Ok(figures([
        ("labels", tuning.number("labels")?),
        ("seconds", tuning.seconds),
        ("jumps_cut", 1.0 - compared.number("score_after")? / compared.number("score_before")?),
        ("task_kept", compared.number("task_kept")?),
    ]))
}

pub fn van(project: Option<&Path>, seed: u64) -> Result<Figures> {
    let game = open(project)?;
    let (flat, town) = ("bench/van", "bench/van_in_town");
    let train = |scene, options: &str| game.knack(scene, &format!("train {options} --seed {seed}"));
    let rate = |scene, options: &str| {
        let arguments = format!("eval {options} --episodes 200 --seed {}", 1000 + seed);
        game.knack(scene, &arguments)?.number("success_rate")
    };
    let on_flat = train(flat, "--run flat --steps 30000")?;
    train(town, "--run carried --start-from flat --steps 8")?;
    // With the default gamma, a slow and careful trip is worth hardly more than a crash.
    let settings = "--set gamma=0.985 --set updates_per_step=1";
    let in_town = train(town, &format!("--run town --start-from flat --steps 200000 {settings}"))?;
    Ok(figures([
        ("flat_seconds", on_flat.seconds),
        ("anywhere_success_rate", rate(flat, "--run flat --param spread=600")?),
        ("random_success_rate", rate(flat, "--baselines random")?),
        ("town_seconds", in_town.seconds),
        ("carried_success_rate", rate(town, "--run carried")?),
        ("town_success_rate", rate(town, "--run town")?),
    ]))
}

/// An agent that is to stand at a mark. The mark then moves, and every second costs a toll.
pub fn retarget(seed: u64) -> Result<Figures> {
    let game = Game::with_knack(&root()?.join("tests/project"))?;
    let knack = |arguments: &str| game.knack("scenes/station", arguments);
    let mut figures = Figures::new();
    for (name, start) in [
        ("carried", "--start-from carried-old"),
        ("from_far", "--start-from from_far-old"),
        ("fresh", ""),
    ] {
        if !start.is_empty() {
            let mark = if name == "carried" { 0 } else { -2 };
            knack(&format!(
                "train --run {name}-old --steps 30000 --param mark={mark} --seed {seed}"
            ))?;
        }
        let changed = "--param mark=2 --param toll=1";
        knack(&format!("train --run {name} {start} --steps 50000 {changed} --seed {seed}"))?;
        let score = knack(&format!("eval --run {name} --episodes 400 --seed {}", 1000 + seed))?;
        figures.insert(format!("{name}_mean_return"), score.number("mean_return")?);
    }
    Ok(figures)
}

/// The examples' shipped policies, at each skill.
pub fn skill(seed: u64) -> Result<Figures> {
    let mut figures = Figures::new();
    for example in ["hopper", "shortcut", "pendulum", "cartpole"] {
        let engine = Engine::new(example, seed)?;
        let scores = by_player(&engine.evaluate(PLAYERS)?, "mean_return")?;
        figures.extend(scores.into_iter().map(|(key, value)| (format!("{example}/{key}"), value)));
    }
    Ok(figures)
}
