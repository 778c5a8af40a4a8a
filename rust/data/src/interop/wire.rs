//! Protocol 0.7, from the game's side: frames of a little-endian length and UTF-8 JSON, in lockstep.

use super::{Numbers, write_part};
use anyhow::{Context, Result, anyhow, bail, ensure};
use knack_infer::names;
use knack_infer::space::{ActionKind, ActionSpace, Spaces};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::io::{ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

pub const DEFAULT_PORT: u16 = 11008;
const MAX_FRAME_BYTES: usize = 4 << 20;
const MAJOR_VERSION: &str = "0";
/// How often a wait looks for Ctrl-C.
const POLL: Duration = Duration::from_millis(50);
/// A trainer starts the game first, and listens afterwards.
const LONGEST_CONNECT: Duration = Duration::from_secs(30);
/// A trainer may think for long between frames, but not in the middle of one.
const LONGEST_FRAME: Duration = Duration::from_secs(5);

pub type NamedAction = BTreeMap<String, Numbers>;

#[derive(Debug, PartialEq)]
pub enum Request {
    Handshake,
    EnvInfo,
    Reset,
    Action(Vec<NamedAction>),
    Call(String),
    Close,
}

impl Request {
    pub fn parse(frame: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Fields {
            #[serde(rename = "type")]
            kind: String,
            major_version: Option<String>,
            action: Option<Vec<NamedAction>>,
            method: Option<String>,
        }
        let Fields { kind, major_version, action, method } = serde_json::from_slice(frame)
            .map_err(|error| anyhow!("the trainer sent a malformed frame ({error:.200})"))?;
        let lacks = |field: &str| format!("the trainer sent a malformed {kind}, with no {field}");
        Ok(match kind.as_str() {
            "handshake" => {
                let version = major_version.with_context(|| lacks("major_version"))?;
                ensure!(
                    version == MAJOR_VERSION,
                    "the trainer speaks protocol {version:.20}, and Knack speaks {MAJOR_VERSION}"
                );
                Self::Handshake
            }
            "env_info" => Self::EnvInfo,
            "reset" => Self::Reset,
            "action" => Self::Action(action.with_context(|| lacks("action"))?),
            "call" => Self::Call(method.with_context(|| lacks("method"))?),
            "close" => Self::Close,
            _ => bail!("the trainer sent a frame of the unknown type \"{kind:.40}\""),
        })
    }
}

pub fn action_row(space: &ActionSpace, given: &NamedAction) -> Result<Vec<f32>> {
    let known = || space.parts().iter().map(|part| part.name.as_str());
    if let Some(name) = given.keys().find(|name| !known().any(|known| known == *name)) {
        return Err(names::unknown("action", name, known()));
    }
    let mut row = vec![0.0; space.size()];
    for part in space.parts() {
        let values = given.get(&part.name);
        let values = values.with_context(|| format!("action {:?} is missing", part.name))?;
        write_part(part, &values.0, &mut row)?;
    }
    Ok(row)
}

/// One agent, as a trainer is told of it.
pub struct Description {
    pub behavior: String,
    pub spaces: Spaces,
    pub action_order: Vec<String>,
}

pub fn env_info(agents: &[&Description]) -> Value {
    let observation = |agent: &&Description| {
        let size = agent.spaces.observation.size();
        json!({"obs": {"size": [size], "space": "box"}})
    };
    let action = |agent: &&Description| -> Map<_, _> {
        let parts = super::in_order(&agent.spaces.action, &agent.action_order).unwrap_or_default();
        let kind = |kind| match kind {
            ActionKind::Continuous(size) => json!({"size": size, "action_type": "continuous"}),
            ActionKind::Discrete(size) => json!({"size": size, "action_type": "discrete"}),
        };
        parts.iter().map(|part| (part.name.clone(), kind(part.kind))).collect()
    };
    json!({
        "type": "env_info",
        "observation_space": agents.iter().map(observation).collect::<Vec<_>>(),
        "action_space": agents.iter().map(action).collect::<Vec<_>>(),
        "n_agents": agents.len(),
        "agent_policy_names": agents.iter().map(|agent| &agent.behavior).collect::<Vec<_>>(),
    })
}

pub struct Connection {
    stream: TcpStream,
    /// The longest silence between two frames.
    patience: Duration,
}

impl Connection {
    pub fn open(
        address: (&str, u16),
        patience: Duration,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<Self> {
        let place = || format!("no trainer answers at {}:{}", address.0, address.1);
        let targets: Vec<_> = address.to_socket_addrs().with_context(place)?.collect();
        let deadline = Instant::now() + patience.min(LONGEST_CONNECT);
        loop {
            let connect = |target| TcpStream::connect_timeout(target, 20 * POLL).ok();
            if let Some(stream) = targets.iter().find_map(connect) {
                stream.set_nodelay(true)?;
                stream.set_read_timeout(Some(POLL))?;
                stream.set_write_timeout(Some(LONGEST_FRAME))?;
                return Ok(Self { stream, patience });
            }
            ensure!(Instant::now() < deadline && !is_cancelled(), "{}; start it first", place());
            std::thread::sleep(POLL);
        }
    }

    pub fn send(&mut self, reply: &Value) -> Result<()> {
        let mut frame = vec![0; 4];
        serde_json::to_writer(&mut frame, reply)?;
        let length = u32::try_from(frame.len() - 4)?;
        frame[..4].copy_from_slice(&length.to_le_bytes());
        self.stream.write_all(&frame).context("the trainer has gone, or reads no more")
    }

    pub fn receive(&mut self, is_cancelled: &dyn Fn() -> bool) -> Result<Request> {
        let (mut length, seconds) = ([0; 4], self.patience.as_secs());
        let has_begun =
            self.fill(&mut length[..1], Instant::now() + self.patience, is_cancelled)?;
        ensure!(has_begun, "the trainer has been silent for {seconds} s; see --timeout");

        let deadline = Instant::now() + LONGEST_FRAME.min(self.patience);
        const CUT_OFF: &str = "the trainer stopped in the middle of a frame";
        ensure!(self.fill(&mut length[1..], deadline, is_cancelled)?, CUT_OFF);
        let length = u32::from_le_bytes(length) as usize;
        ensure!(
            length <= MAX_FRAME_BYTES,
            "the trainer sent a frame of {length} bytes, past the limit of {} MB",
            MAX_FRAME_BYTES >> 20
        );
        let mut frame = vec![0; length];
        ensure!(self.fill(&mut frame, deadline, is_cancelled)?, CUT_OFF);
        Request::parse(&frame)
    }

    /// False if the time ran out.
    fn fill(
        &mut self,
        mut buffer: &mut [u8],
        deadline: Instant,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<bool> {
        use ErrorKind::{Interrupted, TimedOut, WouldBlock};
        while !buffer.is_empty() {
            ensure!(!is_cancelled(), "it was interrupted");
            match self.stream.read(buffer) {
                Ok(0) => bail!("the trainer has gone: it closed the connection"),
                Ok(count) => buffer = &mut buffer[count..],
                Err(error) if matches!(error.kind(), WouldBlock | TimedOut | Interrupted) => {}
                Err(error) => bail!("the trainer has gone: {error}"),
            }
            if !buffer.is_empty() && Instant::now() > deadline {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
