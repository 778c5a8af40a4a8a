//! The tasks that training's defaults are tuned on: the steps and seconds until each is learned.

mod tasks;

use crate::engine::project;
use crate::figures::{Figures, ratios_to_base};
use crate::race::Race;
use anyhow::{Context, Result, ensure};
use std::path::Path;
use tasks::{QUICK, TASKS, Task};

pub struct Suite<'a> {
    /// Names of tasks, `quick` or `long`. With none, all but the long ones.
    pub tasks: &'a [String],
    /// Has the checkouts of the games that are not ours.
    pub games: Option<&'a Path>,
    /// For this build's runs alone, so that a setting can be held against the defaults.
    pub settings: &'a [String],
    /// The examples, with the other build.
    pub base: Option<&'a Path>,
}

impl Suite<'_> {
    fn has(&self, task: &Task) -> bool {
        let is_named = |name: &str| self.tasks.iter().any(|it| it == name);
        is_named(task.name)
            || is_named("quick") && QUICK.contains(&task.name)
            || if task.is_long { is_named("long") } else { self.tasks.is_empty() }
    }

    pub fn run(&self, seed: u64) -> Result<Figures> {
        let names = Vec::from_iter(TASKS.iter().map(|it| it.name).chain(["quick", "long"]));
        for name in self.tasks {
            ensure!(names.contains(&&**name), "there is no task {name}, only {}", names.join(", "));
        }
        let options: String = self.settings.iter().map(|it| format!(" --set {it}")).collect();
        let ours = project()?;
        let mut all = Figures::new();
        for (index, task) in TASKS.iter().filter(|task| self.has(task)).enumerate() {
            let mut builds = vec![("", &*ours, &*options)];
            builds.extend(self.base.map(|base| ("base/", base, "")));
            // Each build goes first in turn, so that a machine that drifts favours neither.
            builds.rotate_left((index + seed as usize) % (1 + usize::from(self.base.is_some())));
            for (prefix, build, options) in builds {
                let (game, scene) = task.open(build, self.games)?;
                let knack = |arguments: &str| game.knack_command(&scene, arguments);
                let finish = task.race.run(&knack, &game.path(""), options, seed)?;
                let name = format!("{prefix}{}", task.name);
                eprintln!("{name}: {finish:.1?}");
                all.insert(format!("{name}_steps"), finish.steps);
                all.insert(format!("{name}_seconds"), finish.seconds);
                *all.entry(format!("{prefix}misses")).or_default() += f64::from(!finish.has_passed);
            }
        }
        let ratios = ratios_to_base(&all);
        for unit in ["steps", "seconds"].into_iter().filter(|_| self.base.is_some()) {
            let of_unit = ratios.iter().filter(|(key, _)| key.ends_with(unit));
            let logs = Vec::from_iter(of_unit.map(|(_, ratio)| ratio.ln()));
            all.insert(
                format!("{unit}_ratio"),
                (logs.iter().sum::<f64>() / logs.len() as f64).exp(),
            );
        }
        Ok(all)
    }
}

pub fn race_of(task: &str) -> Result<Race> {
    Ok(TASKS.iter().find(|it| it.name == task).context("there is no such task")?.race)
}
