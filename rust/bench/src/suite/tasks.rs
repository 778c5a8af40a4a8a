//! The suite's tasks, and the score that counts as learned in each. No score is changed to suit a result.

use crate::demos::{DODGE, PLATFORMER};
use crate::game::Game;
use crate::race::{Measure, Measure::*, Race};
use crate::rivals::set_up_pong;
use Source::*;
use anyhow::{Context, Result};
use std::path::Path;

const DEMOS: &str = "godot-demo-projects";
const THEIR_EXAMPLES: &str = "godot_rl_agents_examples/examples";

#[derive(Clone, Copy)]
enum Source {
    /// Ours, of the task's name.
    Example,
    /// Its folder, how it is set up, and the scene that results.
    Demo(&'static str, fn(&Game) -> Result<()>, &'static str),
    /// Its folder and its scene.
    GodotRlAgents(&'static str, &'static str),
    Gymnasium(&'static str),
}

pub struct Task {
    pub name: &'static str,
    source: Source,
    pub race: Race,
    pub is_long: bool,
}

pub const QUICK: [&str; 6] =
    ["pendulum", "guard", "forager", "ballchase", "crosstheroad", "gym_hopper"];

const fn task(
    name: &'static str,
    source: Source,
    (measure, score): (Measure, f64),
    episodes: u32,
    limit: u64,
) -> Task {
    Task { name, source, race: Race { measure, score, episodes, limit }, is_long: false }
}

#[rustfmt::skip]
pub const TASKS: &[Task] = &[
    task("first_agent", Example, (Success, 0.95), 100, 50_000),
    task("cartpole", Example, (Return, 475.0), 32, 500_000),
    task("pendulum", Example, (Return, -200.0), 100, 500_000),
    task("guard", Example, (Success, 0.95), 40, 500_000),
    task("forager", Example, (Return, 5.8), 48, 500_000),
    task("hopper", Example, (Return, 7.0), 24, 500_000),
    task("shortcut", Example, (Return, 1.3), 100, 500_000),
    task("door", Example, (Success, 0.9), 48, 500_000),
    task("sentry", Example, (Success, 0.9), 64, 500_000),
    task("reach", Example, (Success, 0.95), 100, 50_000),
    task("bit_flip", Example, (Success, 0.9), 100, 200_000),
    task("push", Example, (Success, 0.9), 100, 500_000),
    task("pick_and_place", Example, (Success, 0.8), 100, 500_000),
    task("slide", Example, (Success, 0.6), 200, 1_000_000).long(),
    task("duel", Example, (WinsAgainst("script"), 0.7), 200, 5_000_000).long(),
    task("two_on_two", Example, (WinsAgainst("random"), 0.9), 200, 5_000_000).long(),
    task("ballchase", GodotRlAgents("BallChase", "BatchEnvs"), (Return, 200.0), 32, 500_000),
    task("jumperhard", GodotRlAgents("JumperHard", "BatchEnvs"), (Return, 500.0), 32, 500_000),
    task("crosstheroad", GodotRlAgents("CrossTheRoad/Completed", "scenes/training_scene"), (Return, 1.45), 200, 500_000),
    task("multiagentsimple", GodotRlAgents("MultiAgentSimple", "scenes/training_scene/training_scene"), (Return, 200.0), 64, 500_000),
    task("van", Demo("3d/truck_town", |_| Ok(()), "bench/van"), (Success, 0.95), 40, 50_000),
    task("platformer", Demo("2d/platformer", |it| PLATFORMER.set_up(it, "learning", ""), "learning"), (Return, 17.0), 6, 200_000).long(),
    task("dodge", Demo("2d/dodge_the_creeps", |it| DODGE.set_up(it, "learning", ""), "learning"), (Return, -0.4), 48, 1_000_000).long(),
    task("pong", Demo("2d/pong", set_up_pong, "rivals"), (WinsAgainst("script"), 0.5), 100, 5_000_000).long(),
    task("gym_hopper", Gymnasium("Hopper-v5"), (Return, 1500.0), 16, 1_000_000),
    task("bipedal_walker", Gymnasium("BipedalWalker-v3"), (Return, 200.0), 8, 1_000_000).long(),
    task("fetch_pick_and_place", Gymnasium("FetchPickAndPlace-v4"), (Success, 0.9), 100, 600_000).long(),
    task("fetch_slide", Gymnasium("FetchSlide-v4"), (Success, 0.6), 100, 600_000).long(),
];

impl Task {
    const fn long(self) -> Self {
        Self { is_long: true, ..self }
    }

    /// A copy of its project with the addon that `build` has, and its scene there.
    pub fn open(&self, build: &Path, games: Option<&Path>) -> Result<(Game, String)> {
        let outside = |checkout: &str, folder: &str| {
            let games = games
                .with_context(|| format!("{} needs --games DIR, with DIR/{checkout}", self.name))?;
            Game::with_build(&games.join(checkout).join(folder), build)
        };
        Ok(match self.source {
            Example => (Game::with_build(build, build)?, format!("examples/{0}/{0}", self.name)),
            Demo(folder, set_up, scene) => {
                let game = outside(DEMOS, folder)?;
                set_up(&game)?;
                (game, scene.into())
            }
            GodotRlAgents(folder, scene) => (outside(THEIR_EXAMPLES, folder)?, scene.into()),
            Gymnasium(id) => {
                let game = Game::with_build(build, build)?;
                game.edit("bench/gymnasium", "task", &[("Hopper-v5", id)])?;
                (game, "task".into())
            }
        })
    }
}
