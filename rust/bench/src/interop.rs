//! Knack against the real onnxruntime, Stable-Baselines3, godot-rl and RLlib.

use crate::engine::{Engine, project, python, root, variable};
use crate::export::Export;
use crate::figures::{Figures, figures};
use crate::process::output_of;
use anyhow::{Result, ensure};
use knack_infer::policy::{Batch, Policy};
use knack_infer::random::{generator, normal};
use std::fs;
use std::path::Path;
use std::process::Command;

const TOLERANCE: f64 = 1e-5;
const OBSERVATIONS: usize = 200;
const THEIR_MODELS: [&str; 4] = ["sb3_ppo", "sb3_ppo_uneven", "sb3_sac", "rllib_ppo"];
const OUR_POLICIES: [&str; 4] = ["cartpole", "pendulum", "guard", "reach"];
const STEPS: u32 = 150_000;

pub fn check(seed: u64) -> Result<Figures> {
    let (export_error, import_error) = (export_error(seed)?, import_error(seed)?);
    let worst = export_error.max(import_error);
    ensure!(worst <= TOLERANCE, "actions differ: {export_error}, {import_error}");

    let (engine, game) = (Engine::new("cartpole", seed)?, Export::of_example("cartpole")?);
    let options = format!("--seed {seed} --steps {STEPS}");
    let mut peer = python("peer.py")?;
    peer.arg(game.game()).args(options.split(' ')).args(["--serve", "--onnx"]);
    output_of(peer.arg(engine.path("sb3.onnx")))?;
    engine.knack_in("cartpole", "import --onnx sb3.onnx --output sb3.knack")?;

    let mut on_ray = Command::new(variable("KNACK_PYTHON")?);
    on_ray.arg(root()?.join("integrations/rllib/train_on_ray.py")).arg(game.game());
    on_ray.args(options.split(' ')).args(["--runners", "2", "--output"]);
    output_of(on_ray.arg(engine.path("rllib.knack")))?;

    engine.knack("train --run untrained --steps 2048 --set learning_rate=0")?;
    let score = |policy: &str| engine.evaluate(policy)?.number("mean_return");
    Ok(figures([
        ("worst_export_error", export_error),
        ("worst_import_error", import_error),
        ("godot_rl_mean_return", score("--policy sb3.knack")?),
        ("rllib_mean_return", score("--policy rllib.knack")?),
        ("untrained_mean_return", score("--run untrained")?),
    ]))
}

fn export_error(seed: u64) -> Result<f64> {
    OUR_POLICIES.into_iter().try_fold(0.0, |worst, example| {
        let engine = Engine::new(example, seed)?;
        engine.knack_in(example, "export --output ours.onnx --action-order sorted")?;
        let policy = project()?.join(format!("examples/{example}/{example}.knack"));
        Ok(largest_gap(&policy, &engine.path("ours.onnx"), seed)?.max(worst))
    })
}

fn import_error(seed: u64) -> Result<f64> {
    let engine = Engine::new("pendulum", seed)?;
    output_of(python("models.py")?.arg("make").arg(engine.path("")))?;
    THEIR_MODELS.into_iter().try_fold(0.0, |worst, name| {
        engine.knack_in("pendulum", &format!("import --onnx {name}.onnx --output {name}.knack"))?;
        let [policy, model] = ["knack", "onnx"].map(|kind| engine.path(&format!("{name}.{kind}")));
        Ok(largest_gap(&policy, &model, seed)?.max(worst))
    })
}

/// Between the two's actions, on inputs spread three times as wide as the policy knows them. Its
/// actions are all continuous, or it has one; another choice counts as 1.
fn largest_gap(policy: &Path, model: &Path, seed: u64) -> Result<f64> {
    let (policy, mut batch) = (Policy::from_bytes(&fs::read(policy)?)?, Batch::default());
    let (space, scale, mut rng) =
        (&policy.behavior.spaces.action, &policy.normalizer, generator(seed, "observations"));
    for _ in 0..OBSERVATIONS {
        let row = scale
            .mean
            .iter()
            .zip(&scale.std)
            .map(|(mean, std)| mean + 3.0 * std * normal(&mut rng));
        batch.push(&row.collect::<Vec<_>>(), &vec![true; space.mask_size()]);
    }
    policy.decide(&mut batch, None)?;
    let given = model.with_extension("json");
    let rows: Vec<_> = batch.inputs.chunks(scale.mean.len()).collect();
    fs::write(&given, serde_json::to_string(&rows)?)?;
    let theirs =
        output_of(python("models.py")?.arg("run").arg(model).stdin(fs::File::open(given)?))?;
    let theirs: Vec<Vec<f32>> = serde_json::from_str(&theirs)?;
    ensure!(theirs.len() == OBSERVATIONS, "onnxruntime gave {} rows", theirs.len());

    let gap = |(ours, theirs): (&mut [f32], &Vec<f32>)| {
        policy.squash.apply(space, ours);
        let best = theirs.iter().copied().fold(f32::MIN, f32::max);
        let decoded =
            |x: f32| if space.mask_size() > 0 { f32::from(x == best) } else { x.clamp(-1.0, 1.0) };
        ours.iter().zip(theirs).map(|(ours, &x)| (ours - decoded(x)).abs()).fold(0.0, f32::max)
    };
    Ok(batch.samples.chunks_mut(space.size()).zip(&theirs).map(gap).fold(0.0, f32::max).into())
}
