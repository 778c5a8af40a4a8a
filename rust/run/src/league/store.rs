//! The league's files: `league.json`, the pool and the ladder. docs/formats.md describes them.

use super::League;
use super::ladder::RUNGS;
use super::matchmaking::{Contest, Pairing, Player};
use super::ratings::Record;
use anyhow::{Context, Result, ensure};
use knack_data::run_folder::RunFolder;
use knack_infer::files;
use knack_infer::policy::{self, Behavior, Policy};
use knack_infer::tensor_file::{self, Versioned};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

const VERSION: u32 = 1;
const MOST_NAMED: usize = 3;
const MAX_BYTES: u64 = 16 << 20;

#[derive(Default, Serialize, Deserialize)]
struct Content {
    /// The steps of its snapshots.
    pool: Vec<u64>,
    starts_untrained: bool,
    results: Vec<Results>,
}

/// Of one snapshot against another. A given opponent may have changed by the next sitting.
#[derive(Serialize, Deserialize)]
struct Results {
    #[serde(flatten)]
    contest: Contest,
    steps: [u64; 2],
    #[serde(flatten)]
    record: Record,
}

impl League {
    /// Takes up what an earlier sitting has left, as far as the checkpoints' `steps`. Gives a message for
    /// each file that it goes on without.
    pub fn load(&mut self, folder: &RunFolder, steps: u64, behaviors: &[&Behavior]) -> Vec<String> {
        let (mut notes, in_folder) = (Vec::new(), folder.pool());
        let content = match read_content(folder) {
            Ok(content) => content,
            Err(_) if in_folder.is_empty() && !folder.league().exists() => return notes,
            Err(error) => {
                notes.push(format!(
                    "The pool is rated afresh, since its results are lost: {error:#}."
                ));
                Content { starts_untrained: false, pool: in_folder, results: Vec::new() }
            }
        };
        let oldest = content.pool.iter().min().copied();
        let mut lost = Vec::new();
        for at in BTreeSet::from_iter(content.pool).into_iter().filter(|&at| at <= steps) {
            match behaviors.iter().map(|it| read_policy(&folder.pooled(at), it)).collect() {
                Ok(policies) => drop(self.pool.insert(at, policies)),
                Err(error) => lost.push(format!(
                    "The pool goes on without its snapshot of step {at}: {error:#}."
                )),
            }
        }
        let unnamed = lost.drain(MOST_NAMED.min(lost.len())..).count();
        notes.extend(lost);
        notes.extend(
            (unnamed > 0).then(|| format!("{unnamed} more of the pool's snapshots are lost.")),
        );
        self.starts_untrained =
            content.starts_untrained && self.pool.keys().next() == oldest.as_ref();
        for Results { contest, steps, record } in content.results {
            let [player, rival] = steps.map(Player::Past);
            if steps.iter().all(|at| self.pool.contains_key(at)) && contest.rivals > 0 {
                self.records.insert(Pairing { contest, player, rival }, record);
            }
        }
        self.rate();
        notes
    }
}

fn read_content(folder: &RunFolder) -> Result<Content> {
    let path = folder.league();
    let bytes = files::read(&path, MAX_BYTES)?;
    let parse = || {
        let Versioned::<serde_json::Value> { version, content } =
            serde_json::from_str(&files::decode_text(&bytes)?)?;
        tensor_file::check_version("league", version, VERSION)?;
        anyhow::Ok(serde_json::from_value(content)?)
    };
    parse().with_context(|| format!("{} cannot be read", path.display()))
}

fn read_policy(folder: &RunFolder, behavior: &Behavior) -> Result<Arc<Policy>> {
    let path = folder.best_policy(&behavior.name);
    let bytes = files::read(&path, policy::FORMAT.max_bytes)?;
    let parse = || {
        let policy = Policy::from_bytes(&bytes)?;
        ensure!(policy.behavior.is_like(behavior), "it was trained for other agents");
        Ok(Arc::new(policy))
    };
    parse().with_context(|| path.display().to_string())
}

impl League {
    /// `written` holds the policy files that this sitting has written.
    pub fn save(&self, folder: &RunFolder, written: &mut BTreeSet<PathBuf>) -> Result<()> {
        for (own, policies) in self.pool.iter().map(|(&steps, it)| (folder.pooled(steps), it)) {
            for policy in policies {
                let path = own.best_policy(&policy.behavior.name);
                if written.insert(path.clone()) {
                    files::create_ignored_folder(own.path())?;
                    files::write_atomically(&path, &policy.to_bytes()?)?;
                }
            }
        }
        let results = self.records.iter().filter_map(|(pairing, &record)| match pairing {
            Pairing { contest, player: Player::Past(own), rival: Player::Past(other) } => {
                Some(Results { contest: contest.clone(), steps: [*own, *other], record })
            }
            _ => None,
        });
        let content = Content {
            pool: self.pool.keys().copied().collect(),
            starts_untrained: self.starts_untrained,
            results: results.collect(),
        };
        let json = serde_json::to_vec(&Versioned { version: VERSION, content })?;
        files::write_atomically(&folder.league(), &json)?;
        // A file that is open elsewhere can go next time.
        for spare in folder.pool().into_iter().filter(|steps| !self.pool.contains_key(steps)) {
            let _ = std::fs::remove_dir_all(folder.pooled(spare).path());
        }
        written.retain(|path| path.exists());
        self.behaviors().into_iter().try_for_each(|it| self.save_ladder(folder, it, written))
    }

    /// An earlier sitting's ladder stays until there is a new one.
    fn save_ladder(
        &self,
        folder: &RunFolder,
        behavior: &str,
        written: &mut BTreeSet<PathBuf>,
    ) -> Result<()> {
        let ladder = self.standing(behavior).and_then(|standing| standing.ladder);
        for (at, path) in RUNGS.iter().map(|rung| folder.rung(behavior, rung)).enumerate() {
            if let Some(ladder) = &ladder {
                files::write_atomically(&path, &ladder[at].policy.to_bytes()?)?;
                written.insert(path);
            } else if written.remove(&path) {
                let _ = std::fs::remove_file(path);
            }
        }
        Ok(())
    }
}
