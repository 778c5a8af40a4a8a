//! Kills Knack at random moments, and looks for what it had already stored.

use crate::engine::Engine;
use crate::figures::{Figures, figures};
use anyhow::{Context, Result, ensure};
use knack_data::clip::Id;
use knack_data::library::{Library, LibraryFolder};
use knack_infer::policy::Policy;
use knack_infer::random::{Rng, generator};
use knack_learn::checkpoint;
use rand::RngExt;
use std::collections::HashSet;
use std::fs::{self, File};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

const KILLS_OF_EACH: u32 = 40;
const PATIENCE: Duration = Duration::from_secs(60);
/// Every update is saved, so that many kills fall into a save.
const BUSY: &str = "--set autosave_seconds=0";

#[derive(Default)]
struct Tally {
    kills: u32,
    /// Checkpoints, labels and clips that were there before a kill.
    checked: u32,
    lost: u32,
    resumes: u32,
}

impl Tally {
    fn note(&mut self, survival: Result<()>) {
        self.checked += 1;
        if let Err(error) = survival {
            eprintln!("lost after kill {}: {error:#}", self.kills);
            self.lost += 1;
        }
    }
}

pub fn measure(seed: u64) -> Result<Figures> {
    let mut trial = Trial { rng: generator(seed, "kills"), tally: Tally::default() };
    let (cartpole, pendulum) = (Engine::new("cartpole", seed)?, Engine::new("pendulum", seed)?);
    trial.training(&cartpole, "ppo", "train --set rollout_steps=256")?;
    let off_policy = "train --set algorithm=sac --set save_replay=true --set updates_per_step=0.1";
    trial.training(&pendulum, "sac", off_policy)?;
    let judge = cartpole.judge("smooth");
    let tune = format!("tune --library tuned --no-pictures --labels 40 {judge} --clip-steps 8");
    trial.training(&cartpole, "tuning", &tune)?;
    trial.collecting(&cartpole, "clips")?;
    trial.collecting(&cartpole, "labels")?;
    let Tally { kills, checked, lost, resumes } = trial.tally;
    Ok(figures(
        [("kills", kills), ("checked", checked), ("lost", lost), ("resumes", resumes)]
            .map(|(name, count)| (name, count.into())),
    ))
}

struct Trial {
    rng: Rng,
    tally: Tally,
}

impl Trial {
    /// One run, killed and resumed again and again. Every fifth time a new one starts.
    fn training(&mut self, engine: &Engine, name: &str, command: &str) -> Result<()> {
        for kill in 0..KILLS_OF_EACH {
            let run = format!("{name}{}", kill / 5);
            let saved_steps = || {
                let bytes = fs::read(engine.path(&run).join("default.checkpoint"))?;
                anyhow::Ok(checkpoint::peek(&bytes)?.1.steps)
            };
            let until = |steps: u64| {
                let resume = if saved_steps().is_ok() { "--resume" } else { "" };
                format!("{command} {BUSY} --run {run} --steps {steps} {resume}")
            };
            let at_start = saved_steps().ok();
            let mut endless = engine.knack_command(&until(100_000_000));
            let mut child =
                self.start(endless.stdout(Stdio::null()), || saved_steps().ok() > at_start)?;
            let (stored, labels) = (saved_steps().ok(), label_ids(engine, "tuned"));
            self.kill(&mut child)?;

            if let Some(stored) = stored {
                self.tally.note(saved_steps().and_then(|steps| {
                    ensure!(steps >= stored, "{run} went back from {stored} steps to {steps}");
                    policies_open(engine, &run)
                }));
            }
            if name == "tuning" {
                self.check_labels(engine, "tuned", labels);
            }
            let wanted = saved_steps().unwrap_or(0) + 1024;
            let steps = engine.knack(&until(wanted))?.number("steps")?;
            ensure!(steps >= wanted as f64, "{run} resumed only as far as {steps} steps");
            self.tally.resumes += 1;
        }
        Ok(())
    }

    /// A script records, or also labels, and prints each thing that Knack says it has stored.
    fn collecting(&mut self, engine: &Engine, what: &str) -> Result<()> {
        let (log, mut labels) = (engine.path("said"), HashSet::new());
        for _ in 0..KILLS_OF_EACH {
            let mut godot = engine.script_command("collect.gd", what);
            godot.arg(engine.path(what));
            let said = |word: &str| -> Vec<Id> {
                let text = fs::read_to_string(&log).unwrap_or_default();
                text.lines().filter_map(|line| Id::parse(line.strip_prefix(word)?).ok()).collect()
            };
            let word = format!("{what} ");
            let mut child =
                self.start(godot.stdout(File::create(&log)?), || !said(&word).is_empty())?;
            self.kill(&mut child)?;

            let folder = LibraryFolder::new(engine.path(what));
            said("clips ").into_iter().for_each(|id| self.tally.note(clip_opens(&folder, id)));
            labels.extend(said("labels "));
            self.check_labels(engine, what, labels.clone());
        }
        Ok(())
    }

    /// Comes back at a random moment: mostly in the work, and now and then before it has begun.
    fn start(&mut self, command: &mut Command, is_at_work: impl Fn() -> bool) -> Result<Child> {
        let (mut child, started) = (command.spawn()?, Instant::now());
        let waits = self.rng.random_bool(0.85);
        while waits && !is_at_work() {
            if child.try_wait()?.is_some() || started.elapsed() > PATIENCE {
                drop((child.kill(), child.wait()));
                anyhow::bail!("{command:?} did not get to work");
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        let longest = if waits { 200_000 } else { 600_000 };
        std::thread::sleep(Duration::from_micros(self.rng.random_range(0..longest)));
        Ok(child)
    }

    fn kill(&mut self, child: &mut Child) -> Result<()> {
        ensure!(child.try_wait()?.is_none(), "it ended before it was killed");
        child.kill()?;
        child.wait()?;
        self.tally.kills += 1;
        Ok(())
    }

    /// A label is worth nothing without its clips.
    fn check_labels(&mut self, engine: &Engine, library: &str, expected: HashSet<Id>) {
        let library = Library::open(LibraryFolder::new(engine.path(library)));
        for id in expected {
            let label = library.labels().iter().find(|label| label.id == id);
            self.tally.note(label.with_context(|| format!("label {id} is gone")).and_then(|it| {
                [it.a, it.b].into_iter().try_for_each(|clip| clip_opens(&library.folder, clip))
            }));
        }
    }
}

fn label_ids(engine: &Engine, library: &str) -> HashSet<Id> {
    let library = Library::open(LibraryFolder::new(engine.path(library)));
    library.labels().iter().map(|label| label.id).collect()
}

fn clip_opens(folder: &LibraryFolder, id: Id) -> Result<()> {
    folder.read_clip(id)?.info.stage.map_or(Ok(()), |stage| folder.read_stage(stage).map(drop))
}

fn policies_open(engine: &Engine, run: &str) -> Result<()> {
    for entry in fs::read_dir(engine.path(run))? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "knack") {
            Policy::from_bytes(&fs::read(&path)?).with_context(|| path.display().to_string())?;
        }
    }
    Ok(())
}
