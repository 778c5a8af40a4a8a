//! Runs other programs, and measures their time and memory.

use crate::figures::Figures;
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::collections::BTreeMap;
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;

/// Short beside the seconds over which a shared machine changes its speed.
const TURN: Duration = Duration::from_millis(100);

pub struct Outcome {
    /// The last line of JSON that it printed.
    pub json: Value,
    /// Of the whole process, Godot's start included.
    pub seconds: f64,
    /// Resident; 0 on a system that does not tell.
    pub peak_megabytes: f64,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Result<Self> {
        Process::start(command)?.outcome()
    }

    /// Runs the programs in short turns, with the others stopped, so that all meet the same machine.
    /// A program's `seconds` are those of its own turns.
    pub fn of_interleaved(commands: Vec<(&str, Command)>) -> Result<BTreeMap<&str, Self>> {
        let mut processes = Vec::new();
        for (name, mut command) in commands {
            let process = Process::start(&mut command)?;
            process.signal("STOP")?;
            processes.push((name, process));
        }
        while processes.iter().any(|(_, process)| !process.has_ended) {
            for (_, process) in processes.iter_mut().filter(|(_, process)| !process.has_ended) {
                let end = Instant::now() + TURN;
                process.run_until(|| Instant::now() >= end)?;
            }
        }
        processes.into_iter().map(|(name, process)| Ok((name, process.outcome()?))).collect()
    }

    /// Runs the programs side by side. Only their `json` has a meaning.
    pub fn of_simultaneous(commands: Vec<(&str, Command)>) -> Result<BTreeMap<&str, Self>> {
        let start = |(name, mut command)| Ok((name, Process::start(&mut command)?));
        let processes = commands.into_iter().map(start).collect::<Result<Vec<_>>>()?;
        processes.into_iter().map(|(name, process)| Ok((name, process.outcome()?))).collect()
    }

    pub fn number(&self, key: &str) -> Result<f64> {
        self.json[key].as_f64().with_context(|| format!("there is no {key} in {}", self.json))
    }

    pub fn figures(&self, prefix: &str, keys: &[&str]) -> Result<Figures> {
        keys.iter().map(|key| Ok((format!("{prefix}{key}"), self.number(key)?))).collect()
    }
}

/// What a program that succeeds prints.
pub fn output_of(command: &mut Command) -> Result<String> {
    Process::start(command)?.output()
}

pub struct Process {
    name: String,
    child: Child,
    /// Its standard output and error.
    logs: [NamedTempFile; 2],
    pub has_ended: bool,
    seconds: f64,
    peak_megabytes: f64,
}

impl Process {
    pub fn start(command: &mut Command) -> Result<Self> {
        let (name, logs) = (format!("{command:?}"), [NamedTempFile::new()?, NamedTempFile::new()?]);
        command.stdout(logs[0].reopen()?).stderr(logs[1].reopen()?);
        let child = command.spawn().context(name.clone())?;
        Ok(Self { name, child, logs, has_ended: false, seconds: 0.0, peak_megabytes: 0.0 })
    }

    fn wait(&mut self, is_due: impl Fn() -> bool) -> Result<()> {
        let started = Instant::now();
        while !self.has_ended && !is_due() {
            std::thread::sleep(Duration::from_millis(20));
            self.peak_megabytes =
                megabytes(self.child.id(), "VmHWM").unwrap_or(self.peak_megabytes);
            self.has_ended = self.child.try_wait()?.is_some();
        }
        self.seconds += started.elapsed().as_secs_f64();
        Ok(())
    }

    /// Stops it again afterwards, and gives the seconds of all its turns.
    pub fn run_until(&mut self, is_due: impl Fn() -> bool) -> Result<f64> {
        self.signal("CONT")?;
        self.wait(is_due)?;
        // It runs on while the signal is being sent.
        let stopping = Instant::now();
        self.signal("STOP")?;
        self.seconds += stopping.elapsed().as_secs_f64();
        Ok(self.seconds)
    }

    fn signal(&self, signal: &str) -> Result<()> {
        // Once it has ended, its id may be another program's.
        let kill = format!("kill -{signal} {}", self.child.id());
        ensure!(self.has_ended || Command::new("sh").args(["-c", &kill]).status()?.success());
        Ok(())
    }

    pub fn output(&mut self) -> Result<String> {
        self.wait(|| false)?;
        let read = |log| std::fs::read(log).map(|it| String::from_utf8_lossy(&it).into_owned());
        ensure!(self.child.wait()?.success(), "{}:\n{}", self.name, read(&self.logs[1])?);
        Ok(read(&self.logs[0])?)
    }

    fn outcome(mut self) -> Result<Outcome> {
        let text = self.output()?;
        let object = |line| serde_json::from_str(line).ok().filter(Value::is_object);
        let json = text.lines().rev().find_map(object);
        let json = json.with_context(|| format!("{} printed no JSON:\n{text}", self.name))?;
        Ok(Outcome { json, seconds: self.seconds, peak_megabytes: self.peak_megabytes })
    }
}

impl Drop for Process {
    /// After an error, a stopped program would stay for ever.
    fn drop(&mut self) {
        drop((self.child.kill(), self.child.wait()));
    }
}

/// A figure of Linux's `/proc/PID/status`.
pub fn megabytes(process: u32, key: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find(|line| line.starts_with(key))?;
    Some(line.split_whitespace().nth(1)?.parse::<f64>().ok()? * 1024.0 / 1e6)
}
