//! What a run and its workers tell each other, over the workers' standard input and output.

use crate::league::matchmaking::{MatchResult, Player, Schedule};
use anyhow::{Result, ensure};
use knack_data::rollout::Rollout;
use knack_data::settings::Settings;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::io::{BufRead, Read, Write};

/// A game prints to the same stream, so each message starts with bytes that no text has.
const MARK: [u8; 8] = *b"\xffknack\xfe\x01";
const MAX_BYTES: u64 = 1 << 30;

/// Play this many ticks, and report.
#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub ticks: u64,
    pub speed_up: u32,
    /// In the run's order.
    pub learners: Vec<LearnerOrders>,
    /// The answer to [`Need::Difficulty`], with the behaviour's name.
    pub difficulty: Option<(String, f64)>,
    /// Present when the run has a new schedule of matches.
    pub matches: Option<MatchOrders>,
}

#[derive(Serialize, Deserialize)]
pub struct MatchOrders {
    pub schedule: Schedule,
    /// Each player's policy files, unless the worker has them.
    pub players: Vec<(Player, Option<Vec<Vec<u8>>>)>,
}

#[derive(Serialize, Deserialize)]
pub struct LearnerOrders {
    /// A policy file and its learner's settings, unless the worker has them.
    pub policy: Option<(Vec<u8>, Settings)>,
    pub channels: Vec<String>,
    pub random_action_rate: f64,
    pub difficulty: f64,
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    /// A rollout for each learner, and the matches that have ended.
    Played(Vec<Rollout>, Vec<MatchResult>),
    /// The game stands still in the middle of a tick, and gives up the rest of its round.
    Waiting(Need),
    Failed(String),
    /// The game has called `quit()`.
    Quit,
}

/// What a worker lacks for a behaviour that was not in its orders.
#[derive(Clone, Serialize, Deserialize)]
pub enum Need {
    /// For a reset. It comes with the settings that the scene gives the behaviour.
    Difficulty(String, Box<Settings>),
    /// For a decision. The run has one once its own copy of the game has met the behaviour.
    Policy(String),
}

pub fn send(stream: &mut impl Write, message: &impl Serialize) -> Result<()> {
    let body = postcard::to_allocvec(message)?;
    stream.write_all(&[&MARK[..], &(body.len() as u64).to_le_bytes(), &body].concat())?;
    Ok(stream.flush()?)
}

/// Fails at the end of the stream.
pub fn receive<T: DeserializeOwned>(stream: &mut impl BufRead) -> Result<T> {
    let mut word = [0; 8];
    while word != MARK {
        word.rotate_left(1);
        stream.read_exact(&mut word[7..])?;
    }
    stream.read_exact(&mut word)?;
    let (length, mut body) = (u64::from_le_bytes(word), Vec::new());
    ensure!(length <= MAX_BYTES, "a message is too long");
    stream.take(length).read_to_end(&mut body)?;
    Ok(postcard::from_bytes(&body)?)
}
