//! Lists and cameras, each beside a policy that reads a plain vector, and a stack of those.

use crate::demos::{DODGE, by_player, open};
use crate::engine::project;
use crate::figures::Figures;
use crate::game::Game;
use anyhow::Result;
use std::path::Path;

const STACK: &str = "--set observation_stack=4";
const DODGE_STEPS: u32 = 2_000_000;
const DODGE_DECISIONS_A_SECOND: f64 = 15.0;
const CAMERA_STEPS: u32 = 150_000;

/// Training has the set-up's episodes of 30 s. Those that are scored may last for 120 s.
pub fn dodge(project: Option<&Path>, seed: u64) -> Result<Figures> {
    let (game, mut all) = (open(project)?, Figures::new());
    DODGE.set_up(&game, "list", "")?;
    game.edit("list", "slots", &[("count = 0", "count = 3")])?;
    let scripted = [
        ("max_episode_steps = 450", "max_episode_steps = 1800\nscript = ExtResource(\"dodger\")"),
        (
            "\n[ext_resource",
            "\n[ext_resource type=\"Script\" path=\"res://bench/dodger.gd\" id=\"dodger\"]\n[ext_resource",
        ),
    ];
    for (prefix, scene, options) in
        [("", "list", ""), ("flat_", "slots", ""), ("stacked_", "slots", STACK)]
    {
        let run = format!("--run {prefix}run");
        let training = game
            .knack(scene, &format!("train {run} --steps {DODGE_STEPS} {options} --seed {seed}"))?;
        all.insert(format!("{prefix}seconds"), training.seconds);
        game.edit(scene, "scored", &scripted)?;
        let others = if prefix.is_empty() { "--baselines scripted,random" } else { "" };
        let scores = game.knack(
            "scored",
            &format!("eval {run} {others} --episodes 100 --seed {}", 1000 + seed),
        )?;
        for (key, decisions) in by_player(&scores, "mean_length")? {
            let player = key.trim_end_matches("mean_length").trim_start_matches("policy_");
            all.insert(
                format!("{prefix}{player}survival_seconds"),
                decisions / DODGE_DECISIONS_A_SECOND,
            );
        }
    }
    Ok(all)
}

/// All are trained among 5 walkers, and scored among 5 and among 30. The last knows only 30.
pub fn crossing(seed: u64) -> Result<Figures> {
    let (game, mut all) = (Game::with_knack(&project()?)?, Figures::new());
    game.edit(
        "bench/crossing",
        "slots",
        &[("ExtResource(\"1\")", "ExtResource(\"1\")\nslots = 5")],
    )?;
    for (prefix, scene, options) in
        [("", "bench/crossing", ""), ("flat_", "slots", ""), ("stacked_", "slots", STACK)]
    {
        all.extend(game.learn(scene, (prefix, options), "--episodes 400", seed)?);
        let crowded = format!(
            "eval --run {prefix}run --param walkers=30 --episodes 400 --seed {}",
            2000 + seed
        );
        all.insert(
            format!("{prefix}success_rate_among_30"),
            game.knack(scene, &crowded)?.number("success_rate")?,
        );
    }
    let crowded = ("crowd_trained_", "--param walkers=30");
    all.extend(game.learn("bench/crossing", crowded, "--param walkers=30 --episodes 400", seed)?);
    Ok(all)
}

pub fn camera(seed: u64) -> Result<Figures> {
    let (game, mut all) = (Game::with_knack(&project()?)?, Figures::new());
    let as_vector =
        [("seeker.gd", "pixel_seeker.gd"), ("parent=\"Seeker/Agent\"", "parent=\"Seeker\"")];
    game.edit("bench/camera", "vector", &as_vector)?;
    for (prefix, scene, options) in
        [("", "bench/camera", ""), ("flat_", "vector", ""), ("stacked_", "vector", STACK)]
    {
        let options = format!("--render --steps {CAMERA_STEPS} {options}");
        all.extend(game.learn(scene, (prefix, &options), "--render --episodes 400", seed)?);
    }
    Ok(all)
}
