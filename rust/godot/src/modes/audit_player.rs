//! Gives an audit's evaluation its scripted play, and the same starts for every way of playing.

use knack_data::audit::Script;
use knack_data::groups::StartSeeds;
use knack_infer::random::{Rng, generator};
use rand::RngExt;
use std::collections::{BTreeMap, HashMap};

pub struct AuditPlayer {
    /// For the behaviours that have none of their own. With `None`, policies play.
    script: Option<Script>,
    scripts: BTreeMap<String, Script>,
    seed: u64,
    rng: Rng,
    /// By agent.
    resets: HashMap<u64, u64>,
}

impl AuditPlayer {
    /// `name` sets this play's noise apart from the others'.
    pub fn new(name: &str, seed: u64, script: Option<Script>) -> Self {
        let (scripts, resets) = Default::default();
        Self { script, scripts, seed, rng: generator(seed, &format!("{name} play")), resets }
    }

    pub fn set_script(&mut self, behavior: String, script: Script) {
        self.scripts.insert(behavior, script);
    }

    pub fn is_scripted(&self) -> bool {
        self.script.is_some()
    }

    pub fn script(&mut self, behavior: &str) -> Option<(&Script, &mut Rng)> {
        Some((self.scripts.get(behavior).or(self.script.as_ref())?, &mut self.rng))
    }

    pub fn next_start(&mut self, agent: u64) -> StartSeeds {
        let count = self.resets.entry(agent).or_default();
        *count += 1;
        let seed = generator(self.seed, &format!("start {count} of {agent}")).random();
        StartSeeds { seed, reseed: self.rng.random() }
    }
}
