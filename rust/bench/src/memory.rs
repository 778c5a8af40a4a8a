//! Tasks that need a memory, each beside a policy with none and one that sees its latest observations.

use crate::engine::{Engine, project, python};
use crate::figures::{Figures, figures};
use crate::game::Game;
use crate::process::Outcome;
use anyhow::Result;

/// The largest stack that there is, and a usual one.
const RECALL_STACK: &str = "--set observation_stack=64";
const SENTRY_STACK: &str = "--set memory=false --set observation_stack=8";
/// CartPole counts as solved at this mean return.
const SOLVED: u32 = 475;
/// Twice what the peer is tuned for. A run keeps 20 snapshots.
const PEER_STEPS: u32 = 200_000;
const SNAPSHOT_STEPS: u32 = 10_240;

pub fn recall(seed: u64) -> Result<Figures> {
    let (game, mut all) = (Game::with_knack(&project()?)?, Figures::new());
    for (prefix, options) in [("", "--set memory=true"), ("flat_", ""), ("stacked_", RECALL_STACK)]
    {
        all.extend(game.learn("bench/recall", (prefix, options), "--episodes 1000", seed)?);
    }
    Ok(all)
}

pub fn sentry(seed: u64) -> Result<Figures> {
    let (engine, mut all) = (Engine::new("sentry", seed)?, Figures::new());
    for (prefix, options) in [("", ""), ("flat_", "--set memory=false"), ("stacked_", SENTRY_STACK)]
    {
        let training = engine.knack(&format!("train --run {prefix}run {options}"))?;
        all.insert(format!("{prefix}seconds"), training.seconds);
        all.extend(
            engine.evaluate(&format!("--run {prefix}run"))?.figures(prefix, &["success_rate"])?,
        );
    }
    engine.keep("run/default.best.knack")?;
    let without = all["flat_success_rate"].max(all["stacked_success_rate"]);
    all.insert("catches_ratio".into(), all["success_rate"] / without);
    all.extend(engine.script("sentries.gd", "")?.figures("", &["inference_ms"])?);
    Ok(all)
}

/// Both are timed up to their first policy that scores on 20 fresh episodes, with no start-up and no scoring.
pub fn beside_peer(seed: u64) -> Result<Figures> {
    let (game, scene) = (Game::with_knack(&project()?)?, "bench/blind_cartpole");
    game.knack(scene, &format!("train --run run --set memory=true --steps {PEER_STEPS} --set snapshot_steps={SNAPSHOT_STEPS} --seed {seed}"))?;
    let mut all = figures([("seconds", f64::INFINITY), ("steps", f64::INFINITY)]);
    for line in std::fs::read_to_string(game.path("run/metrics.jsonl"))?.lines() {
        let row: serde_json::Value = serde_json::from_str(line)?;
        let snapshot = format!("run/snapshots/{}", row["step"]);
        let eval = format!("eval --run {snapshot} --episodes 20 --seed {}", 1000 + seed);
        if game.path(&snapshot).exists()
            && game.knack(scene, &eval)?.number("mean_return")? >= SOLVED.into()
        {
            let number = |key| row[key].as_f64().unwrap_or(f64::NAN);
            all = figures([("seconds", number("time/seconds")), ("steps", number("step"))]);
            break;
        }
    }
    for control in
        [("flat_", "--steps 100000"), ("stacked_", "--steps 100000 --set observation_stack=4")]
    {
        all.extend(game.learn(scene, control, "--episodes 200", seed)?);
    }
    all.retain(|key, _| !key.contains('_') || key.ends_with("mean_return"));
    let peer = Outcome::of(python("recurrent.py")?.args([seed.to_string(), SOLVED.to_string()]))?;
    all.extend(peer.figures("peer_", &["seconds", "steps", "mean_return"])?);
    all.extend(figures([("times_sooner", all["peer_seconds"] / all["seconds"])]));
    Ok(all)
}
