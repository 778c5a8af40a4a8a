//! Games written for Godot RL Agents, trained unchanged on default settings, beside that tool itself.

use crate::engine::python;
use crate::export::Export;
use crate::figures::{Figures, figures};
use crate::process::Outcome;
use crate::race::{Knack, Look, Race, Stage};
use crate::suite;
use anyhow::{Context, Result};
use serde_json::Value;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;

const NO_GAME: &str = "name the game's project with --game";

/// Both train a release export until they reach the score that the suite has for `task`. The peer
/// runs with one copy of the game and with two, and the quicker counts.
pub fn beside_peer(
    task: &str,
    project: Option<&Path>,
    has_peer: bool,
    seed: u64,
) -> Result<Figures> {
    let (project, race) = (project.context(NO_GAME)?, suite::race_of(task)?);
    let (game, folder) = (Export::new(project, None, true)?, tempfile::tempdir()?);
    let knack = |arguments: &str| Ok(game.knack(folder.path(), arguments));
    let of = |prefix: &str, look: Look| {
        eprintln!("{prefix}{look:.1?}");
        let if_passed = |value| if look.has_passed { value } else { f64::INFINITY };
        [("steps", look.steps), ("seconds", look.seconds)]
            .map(|(unit, it)| (format!("{prefix}{unit}_to_score"), if_passed(it)))
    };
    let ours = race.run(&knack, folder.path(), "", seed)?;
    let mut all = Figures::from(of("", ours));
    if has_peer {
        let theirs = Export::new(project, None, false)?;
        let run = |copies| run_peer(race, (&theirs, copies), (&knack, folder.path()), seed);
        let (alone, doubled) = (run(1)?, run(2)?);
        all.extend(of("peer_", alone).into_iter().chain(of("doubled_peer_", doubled)));
        all.insert(
            "share_of_peers_time".into(),
            all["seconds_to_score"] / alone.seconds.min(doubled.seconds),
        );
    }
    Ok(all)
}

/// Knack imports the peer's policies to score them. Its seconds leave its start and its exports out.
fn run_peer(
    race: Race,
    (game, copies): (&Export, u32),
    (knack, folder): (Knack, &Path),
    seed: u64,
) -> Result<Look> {
    let options = format!("--seed {seed} --steps {} --processes {copies} --staged", race.limit);
    let mut peer = python("peer.py")?;
    peer.arg(game.game()).args(options.split(' ')).arg("--onnx").arg(folder.join("peer.onnx"));
    let mut peer =
        peer.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (mut orders, output) = peer.stdin.take().zip(peer.stdout.take()).context("no pipes")?;
    let lines = BufReader::new(output).lines().map_while(Result::ok);
    let mut reports =
        lines.filter_map(|line| serde_json::from_str(&line).ok().filter(Value::is_object));
    let look = race.follow(knack, seed, |due| {
        writeln!(orders, "{due}")?;
        let report = reports.next().context("the peer has failed")?;
        let (steps, seconds) =
            report["steps"].as_u64().zip(report["seconds"].as_f64()).context("no figures")?;
        let policy = format!("peer-{copies}-{steps}.knack");
        Outcome::of(&mut knack(&format!("import --onnx peer.onnx --output {policy}"))?)?;
        Ok(Stage {
            steps,
            seconds,
            policies: vec![folder.join(policy)],
            is_over: steps >= race.limit,
        })
    });
    drop(orders);
    peer.wait()?;
    look
}

/// Any such game, for the default number of steps.
pub fn learn(project: Option<&Path>, seed: u64) -> Result<Figures> {
    let (game, folder) =
        (Export::new(project.context(NO_GAME)?, None, true)?, tempfile::tempdir()?);
    let knack = |arguments: &str| Outcome::of(&mut game.knack(folder.path(), arguments));
    let training = knack(&format!("train --run trained --seed {seed}"))?;
    let mut all = figures([("steps", training.number("steps")?), ("seconds", training.seconds)]);
    knack(&format!("train --run untrained --seed {seed} --steps 8192 --set learning_rate=0"))?;
    for (run, prefix) in [("trained", ""), ("untrained --sample-actions", "untrained_")] {
        let episodes = format!("--episodes 64 --episode-limit 1000 --seed {}", 1000 + seed);
        let score = knack(&format!("eval --run {run} {episodes}"))?;
        let (earned, length) = (score.number("mean_return")?, score.number("mean_length")?);
        all.insert(format!("{prefix}mean_return"), earned);
        all.insert(format!("{prefix}fresh_reward_per_decision"), earned / length);
    }
    Ok(all)
}
