//! Knack against the real onnxruntime, Stable-Baselines3, godot-rl and RLlib.

use crate::engine::{Engine, project, python, root, variable};
use crate::export::Export;
use crate::figures::{Figures, figures};
use crate::process::{Outcome, output_of};
use anyhow::{Result, ensure};
use knack_data::interop::onnx;
use knack_data::settings::Settings;
use knack_infer::model::InputRole;
use knack_infer::part::{GridShape, ListShape, PartKind};
use knack_infer::policy::{Batch, Behavior, Policy};
use knack_infer::random::{generator, normal};
use knack_infer::space::{ActionKind, ActionSpace, ObservationSpace, Spaces};
use knack_learn::learner::Learner;
use knack_learn::ppo::Ppo;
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

/// RLlib trains the cartpole on two hosts, and one of its two runners is killed on the way.
pub fn on_two_hosts(seed: u64) -> Result<Figures> {
    let (engine, game) = (Engine::new("cartpole", seed)?, Export::of_example("cartpole")?);
    let mut cluster = Command::new(root()?.join("rust/bench/scripts/two_hosts.sh"));
    cluster.args([game.game(), engine.path("")]).arg("--output").arg(engine.path("rllib.knack"));
    let training = Outcome::of(cluster.args(format!("--seed {seed} --steps {STEPS}").split(' ')))?;
    let mut all = training.figures("", &["games_at_first", "games_left_behind"])?;
    all.insert("seconds".into(), training.seconds);
    all.extend(engine.evaluate("--policy rllib.knack")?.figures("", &["mean_return"])?);
    Ok(all)
}

fn export_error(seed: u64) -> Result<f64> {
    OUR_POLICIES.into_iter().try_fold(0.0, |worst, example| {
        let engine = Engine::new(example, seed)?;
        engine.knack_in(example, "export --output ours.onnx --action-order sorted")?;
        let policy = project()?.join(format!("examples/{example}/{example}.knack"));
        Ok(largest_gap(&policy, &engine.path("ours.onnx"), seed)?.max(worst))
    })
}

/// A policy that reads a list, a grid and an image, with weights that were drawn at random.
pub fn check_encoders(seed: u64) -> Result<Figures> {
    let kinds = [
        ("list", PartKind::List(ListShape { limit: 5, width: 4, axes: 3 })),
        ("grid", PartKind::Grid(GridShape { height: 8, width: 10, channels: 2 })),
        ("image", PartKind::Image(GridShape { height: 26, width: 37, channels: 3 })),
    ];
    let sizes = kinds.iter().map(|(name, kind)| (*name, kind.size())).chain([("health", 2)]);
    let observation = ObservationSpace::new(sizes)?.with_kinds(kinds)?;
    let action = ActionSpace::new([("move", ActionKind::Continuous(3))])?;
    let spaces = Spaces { observation, action };
    let behavior = Behavior { name: "default".into(), spaces, decision_period: 4, tick_rate: 60 };
    let (mut policy, mut rng) =
        (Ppo::new(behavior, Settings::default(), seed).policy(0), generator(seed, "weights"));
    policy.parameters.iter_mut().for_each(|weight| *weight += 0.03 * normal(&mut rng));
    let folder = tempfile::tempdir()?;
    let [ours, model] = ["policy.knack", "model.onnx"].map(|name| folder.path().join(name));
    fs::write(&ours, policy.to_bytes()?)?;
    fs::write(&model, onnx::export(&policy, &["move".into()], false)?)?;
    let error = largest_gap(&ours, &model, seed)?;
    ensure!(error <= TOLERANCE, "actions differ by {error}");
    Ok(figures([("worst_export_error", error)]))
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
        let value = |(at, drawn): (usize, f32)| match policy.model.role(at) {
            InputRole::Mark { .. } => f32::from(drawn > 0.0),
            _ => scale.mean[at] + 3.0 * scale.std[at] * drawn,
        };
        let row = (0..scale.mean.len()).map(|at| (at, normal(&mut rng))).map(value);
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
