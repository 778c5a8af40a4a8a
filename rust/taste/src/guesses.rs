//! What the posterior believes, as a few guesses that a person can read and strike out.

use crate::catalogue::{ALIKE, Catalogue};
use crate::formula::Formula;
use crate::posterior::Posterior;
use crate::words;
use anyhow::{Context, Result, ensure};
use knack_data::library::LibraryFolder;
use knack_infer::files;
use knack_infer::policy::Behavior;
use knack_infer::tensor_file::{Versioned, check_version};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

const MOST_GUESSES: usize = 3;
const LEAST_CHANCE: f32 = 0.2;
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Guess {
    pub behavior: String,
    /// What follows "You seem to like".
    pub words: String,
    /// That it is a part of the taste.
    pub chance: f32,
    pub formula: Formula,
}

impl Guess {
    /// For a report. `token` is the whole guess as text, which a script can hand back to strike it out.
    pub fn to_json(&self) -> serde_json::Value {
        let token = serde_json::to_string(self).unwrap_or_default();
        serde_json::json!({"words": self.words, "chance": self.chance, "token": token})
    }
}

/// The likeliest first. Features that say the same count as one.
pub fn guesses(catalogue: &Catalogue, posterior: &Posterior, behavior: &Behavior) -> Vec<Guess> {
    let mut features: Vec<_> = posterior.mean().into_iter().collect();
    features.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (feature, _) in features {
        match groups.iter_mut().find(|group| catalogue.likeness(group[0], feature) >= ALIKE) {
            Some(group) => group.push(feature),
            None => groups.push(vec![feature]),
        }
    }
    let guess = |group: &Vec<usize>| {
        let holders =
            posterior.particles.iter().filter(|it| it.weights().any(|(at, _)| group.contains(&at)));
        let (chance, formula) = (
            holders.count() as f32 / posterior.particles.len() as f32,
            catalogue.formula([(group[0], 1.0)]),
        );
        Guess {
            behavior: behavior.name.clone(),
            words: words::of(&formula, behavior),
            chance,
            formula,
        }
    };
    let mut guesses: Vec<_> =
        groups.iter().map(guess).filter(|guess| guess.chance >= LEAST_CHANCE).collect();
    guesses.sort_by(|a, b| b.chance.total_cmp(&a.chance));
    guesses.truncate(MOST_GUESSES);
    guesses
}

/// The guesses that a designer has called wrong. They are kept in the library, as labels are.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Struck {
    pub guesses: Vec<Guess>,
}

impl Struck {
    fn path(folder: &LibraryFolder) -> PathBuf {
        folder.path().join("struck.json")
    }

    pub fn read(folder: &LibraryFolder) -> Result<Self> {
        let path = Self::path(folder);
        let read = || {
            let text = files::decode_text(&files::read(&path, MAX_BYTES)?)?;
            files::check_no_conflict(&text)?;
            let Versioned::<serde_json::Value> { version, content } = serde_json::from_str(&text)?;
            check_version("struck guesses", version, VERSION)?;
            let struck: Self = serde_json::from_value(content)?;
            ensure!(struck.guesses.iter().all(|it| it.formula.is_sound()), "it is damaged");
            Ok(struck)
        };
        let struck = path.exists().then(read).transpose();
        Ok(struck
            .with_context(|| format!("{} cannot be used; mend or delete it", path.display()))?
            .unwrap_or_default())
    }

    /// Reads the file, and writes it again as `change` leaves it.
    pub fn change(folder: &LibraryFolder, change: impl FnOnce(&mut Vec<Guess>)) -> Result<()> {
        let mut struck = Self::read(folder)?;
        change(&mut struck.guesses);
        ensure!(
            struck.guesses.iter().all(|it| it.formula.is_sound()),
            "that is not one of Knack's guesses"
        );
        let text = serde_json::to_vec_pretty(&Versioned { version: VERSION, content: struck })?;
        files::write_atomically(&Self::path(folder), &text)
    }

    pub fn of<'a>(&'a self, behavior: &'a Behavior) -> impl Iterator<Item = &'a Guess> {
        self.guesses.iter().filter(|guess| guess.behavior == behavior.name)
    }
}
