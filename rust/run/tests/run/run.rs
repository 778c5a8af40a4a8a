use crate::world::{self, World, behavior};
use knack_data::config::Config;
use knack_data::rollout::Transition;
use knack_data::run_folder::{RunFolder, metrics::Row};
use knack_data::settings::Settings;
use knack_infer::policy::Policy;
use knack_infer::random::generator;
use knack_learn::checkpoint;
use knack_learn::trainer::{Delivery, Trainer};
use knack_run::run::{Run, RunOptions, StopReason};
use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub fn options(folder: &Path, resume: bool, assignments: &[&str]) -> RunOptions {
    let mut config = Config::default();
    assignments.iter().for_each(|assignment| config.assign(assignment).unwrap());
    RunOptions {
        folder: RunFolder::new(folder),
        resume,
        lockstep: true,
        config,
        interrupted: Default::default(),
    }
}

pub fn open(options: RunOptions) -> anyhow::Result<Run> {
    let mut run = Run::open(options)?;
    run.begin(&["default"])?;
    run.add(behavior(), &world::settings(), None)?;
    Ok(run)
}

fn feed(run: &mut Run, world: &mut World, steps: usize, reward_scale: f32) {
    for _ in 0..steps {
        run.poll();
        if run.stop_reason().is_some() {
            return;
        }
        let (mut transition, episode) = world.step(1, |batch| run.explore(0, batch).unwrap());
        transition.reward *= reward_scale;
        run.record(0, transition, Some(episode));
    }
}

fn train(options: RunOptions) -> Run {
    let mut run = open(options).unwrap();
    feed(&mut run, &mut World::new(1), 1_000_000, 1.0);
    run.finish().unwrap();
    run
}

fn last_policy(folder: &Path) -> Policy {
    Policy::from_bytes(&fs::read(RunFolder::new(folder).last_policy("default")).unwrap()).unwrap()
}

fn rows(folder: &Path) -> Vec<Row> {
    fs::read_to_string(folder.join("metrics.jsonl"))
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn message<T>(result: anyhow::Result<T>) -> String {
    format!("{:#}", result.err().expect("it should fail"))
}

fn delivery(trainer: &Trainer, seed: u64) -> Delivery {
    Delivery {
        rollout: world::explore(&trainer.policy(), seed, 256),
        seconds: 1.0,
        ..Delivery::default()
    }
}

#[test]
fn a_threaded_run_equals_an_inline_one_bit_for_bit() {
    for lag in [0, 1] {
        let folder = tempfile::tempdir().unwrap();
        train(options(folder.path(), false, &["seed=5", &format!("policy_lag={lag}")]));

        let mut trainer = Trainer::new(behavior(), world::settings(), 5);
        let (mut world, mut rng) = (World::new(1), generator(5, "actions of default from 0"));
        let mut policies = vec![trainer.policy(); 1 + lag];
        for (index, start) in (0..2000).step_by(256).enumerate() {
            let rollout = world.rollout(&policies[index], Some(&mut rng), 256.min(2000 - start));
            let delivery =
                Delivery { rollout, progress: start as f64 / 2000.0, ..Delivery::default() };
            trainer.learn(&delivery, &|| false).unwrap();
            policies.push(trainer.policy());
        }
        assert_eq!(last_policy(folder.path()), *trainer.policy(), "lag {lag}");
    }
}

#[test]
fn a_restored_trainer_goes_on_bit_for_bit() {
    let mut original = Trainer::new(behavior(), world::settings(), 1);
    original.learn(&delivery(&original, 1), &|| false).unwrap();
    let mut restored = Trainer::new(behavior(), world::settings(), 99);
    checkpoint::restore(&mut restored, &checkpoint::write(&original).unwrap()).unwrap();
    assert_eq!(restored.policy(), original.policy());

    let next = delivery(&original, 2);
    assert_eq!(
        restored.learn(&next, &|| false).unwrap(),
        original.learn(&next, &|| false).unwrap()
    );
    assert_eq!(checkpoint::write(&restored).unwrap(), checkpoint::write(&original).unwrap());
}

#[test]
fn a_cancelled_update_leaves_no_trace() {
    let mut trainer = Trainer::new(behavior(), world::settings(), 1);
    let before = checkpoint::write(&trainer).unwrap();
    let calls = AtomicUsize::new(0);
    let cancel_soon = || calls.fetch_add(1, Relaxed) > 3;
    assert!(trainer.learn(&delivery(&trainer, 1), &cancel_soon).unwrap().is_none());
    assert_eq!(checkpoint::write(&trainer).unwrap(), before);
}

#[test]
fn a_resumed_run_keeps_its_settings_schedule_and_log() {
    let folder = tempfile::tempdir().unwrap();
    let mut run =
        open(options(folder.path(), false, &["learning_rate=0.002", "steps=1024", "policy_lag=0"]))
            .unwrap();
    feed(&mut run, &mut World::new(1), 600, 1.0);
    drop(run);
    // What a crash leaves: a row that no checkpoint kept, and half of another.
    let log = fs::read_to_string(folder.path().join("metrics.jsonl")).unwrap();
    fs::write(
        folder.path().join("metrics.jsonl"),
        log + "{\"version\":1,\"behavior\":\"default\",\"step\":768}\n{\"vers",
    )
    .unwrap();

    train(options(folder.path(), true, &[]));
    let seen: Vec<_> = rows(folder.path())
        .iter()
        .map(|row| (row.step, row.scalars["train/learning_rate"]))
        .collect();
    assert_eq!(seen, [(256, 0.002), (512, 0.0015), (768, 0.001), (1024, 0.0005)]);
}

#[test]
fn a_run_is_never_overwritten_shared_or_resumed_in_another_shape() {
    let folder = tempfile::tempdir().unwrap();
    assert!(message(open(options(folder.path(), true, &[]))).contains("no checkpoint"));
    let run = train(options(folder.path(), false, &["steps=300"]));
    assert!(message(open(options(folder.path(), true, &[]))).contains("another run"));
    drop(run);
    let stored = || {
        ["config.toml", "default.checkpoint"]
            .map(|name| fs::read(folder.path().join(name)).unwrap())
    };
    let before = stored();
    assert!(message(open(options(folder.path(), false, &[]))).contains("holds a run"));
    assert!(
        message(open(options(folder.path(), true, &["hidden_size=8"])))
            .contains("hidden_size is 8 here but 16")
    );
    assert_eq!(stored(), before);
}

#[test]
fn a_failing_update_ends_the_run_and_keeps_the_last_good_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let (mut run, mut world) =
        (open(options(folder.path(), false, &["steps=0"])).unwrap(), World::new(1));
    feed(&mut run, &mut world, 512, 1.0);
    feed(&mut run, &mut world, 10_000_000, f32::INFINITY);
    assert_eq!(run.stop_reason(), Some(StopReason::Failed));
    assert!(message(run.finish()).contains("rewards"));
    assert_eq!(last_policy(folder.path()).steps, 512);
}

#[test]
fn a_save_that_fails_is_reported() {
    let folder = tempfile::tempdir().unwrap();
    let mut run = open(options(folder.path(), false, &[])).unwrap();
    fs::create_dir_all(folder.path().join("default.last.knack/in the way")).unwrap();
    feed(&mut run, &mut World::new(1), 300, 1.0);
    assert!(message(run.finish()).contains("default.last.knack"));
}

#[test]
fn a_live_run_drops_rollouts_rather_than_wait_for_a_stalled_learner() {
    let folder = tempfile::tempdir().unwrap();
    let stalled = options(folder.path(), false, &["steps=0", "epochs=100000", "minibatch_size=1"]);
    let mut run = open(RunOptions { lockstep: false, ..stalled }).unwrap();
    feed(&mut run, &mut World::new(1), 10 * 256, 1.0);
    // One is being learned from and one is queued, unless the learner had yet to take the first.
    assert!((8..=9).contains(&run.dropped_rollouts()));
    run.finish().unwrap();
    assert_eq!(last_policy(folder.path()).steps, 0);
}

#[test]
fn a_fault_that_panics_the_learner_is_reported_and_the_run_resumes() {
    for threads in ["learner_threads=1", "learner_threads=2"] {
        let (folder, mut world) = (tempfile::tempdir().unwrap(), World::new(1));
        let mut run = open(options(folder.path(), false, &[threads])).unwrap();
        feed(&mut run, &mut world, 512, 1.0);
        // With no action, a transition sends the update out of bounds.
        let (transition, _) = world.step(1, |batch| run.explore(0, batch).unwrap());
        run.record(0, Transition { sample: &[], ..transition }, None);
        feed(&mut run, &mut world, 1000, 1.0);
        assert!(message(run.finish()).contains("the learner crashed: range"));
        drop(run);
        assert_eq!(last_policy(folder.path()).steps, 512);
        assert_eq!(train(options(folder.path(), true, &[])).steps(), 2000);
    }
}

#[test]
fn rollouts_start_short_and_grow_unless_their_size_is_set() {
    let sizes =
        |settings: Settings| [0, 64_000, 1_000_000].map(|steps| settings.delivery_steps(steps, 1));
    assert_eq!(sizes(Settings::default()), [256, 1000, 2048]);
    assert_eq!(
        [0, 1_000_000].map(|steps| Settings::default().delivery_steps(steps, 4)),
        [512, 4096]
    );
    assert_eq!(world::settings().delivery_steps(0, 4), 256);
    assert_eq!(sizes(world::settings()), [256; 3]);
}

#[test]
fn settings_too_large_for_memory_are_refused_before_training() {
    let folder = tempfile::tempdir().unwrap();
    let mut run = Run::open(options(folder.path(), false, &[])).unwrap();
    run.begin(&["default"]).unwrap();
    let settings = Settings { rollout_steps: 1_000_000, hidden_size: 2048, ..Settings::default() };
    assert!(message(run.add(behavior(), &settings, None)).contains("rollout_steps"));
}
