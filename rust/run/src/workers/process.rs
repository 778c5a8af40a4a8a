//! One headless copy of the game.

use super::messages::{self, Orders, Report};
use crate::threads::{BackgroundThread, receive};
use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, unbounded};
use std::io::BufReader;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::time::{Duration, Instant};

/// A round takes well under a second, and loading a large scene some tens.
const LONGEST_ROUND: Duration = Duration::from_secs(120);
#[cfg(windows)]
const NEW_PROCESS_GROUP: u32 = 0x200;

pub struct Process {
    child: Child,
    /// The copy ends when this closes, so it cannot outlive a run that is killed.
    orders: ChildStdin,
    reports: Receiver<Report>,
    _reader: BackgroundThread<()>,
}

impl Process {
    pub fn start(mut command: Command, seed: u32) -> Result<Self> {
        command.args(["--seed", &seed.to_string()]);
        // Ctrl-C is for the run alone, which then ends its workers.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut command, NEW_PROCESS_GROUP);
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = piped.spawn().context("cannot start a worker")?;
        let (orders, output) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
        let ((outbox, reports), mut output) = (unbounded(), BufReader::new(output));
        let read = move || loop {
            outbox.send(messages::receive(&mut output)?)?;
        };
        let _reader = BackgroundThread::spawn("worker's reader", read)?;
        Ok(Self { child, orders, reports, _reader })
    }

    /// A copy that has died is noticed when its report is due.
    pub fn order(&mut self, orders: &Orders) {
        let _ = messages::send(&mut self.orders, orders);
    }

    /// `None` if it has died or hangs, or the wait is cancelled.
    pub fn report(&self, is_cancelled: impl Fn() -> bool) -> Option<Report> {
        let started = Instant::now();
        receive(&self.reports, || started.elapsed() >= LONGEST_ROUND || is_cancelled())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop((self.child.kill(), self.child.wait()));
    }
}
