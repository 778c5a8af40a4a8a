//! TensorBoard's event files: `Event` protocol buffers in TFRecord frames.

use anyhow::{Context, Result};
use prost::Message;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

#[derive(Clone, PartialEq, Message)]
struct Event {
    #[prost(double, tag = "1")]
    wall_time: f64,
    #[prost(int64, tag = "2")]
    step: i64,
    #[prost(string, optional, tag = "3")]
    file_version: Option<String>,
    #[prost(message, optional, tag = "5")]
    summary: Option<Summary>,
}

#[derive(Clone, PartialEq, Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    values: Vec<Scalar>,
}

#[derive(Clone, PartialEq, Message)]
struct Scalar {
    #[prost(string, tag = "1")]
    tag: String,
    /// Optional, so that a zero is written too.
    #[prost(float, optional, tag = "2")]
    simple_value: Option<f32>,
}

pub struct EventFile {
    path: PathBuf,
    file: File,
}

impl EventFile {
    pub fn create(folder: &Path) -> Result<Self> {
        // TensorBoard reads a folder's files in the order of their names.
        let time = now();
        let (seconds, micros) = (time.as_secs(), time.subsec_micros());
        let path = folder.join(format!("events.out.tfevents.{seconds}.{micros:06}"));
        let file =
            File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
        let mut events = Self { path, file };
        events.write(Event { file_version: Some("brain.Event:2".into()), ..Event::default() })?;
        Ok(events)
    }

    pub fn append(
        &mut self,
        step: u64,
        scalars: impl Iterator<Item = (String, f64)>,
    ) -> Result<()> {
        let values =
            scalars.map(|(tag, value)| Scalar { tag, simple_value: Some(value as f32) }).collect();
        let summary = Some(Summary { values });
        self.write(Event { step: step as i64, summary, ..Event::default() })
    }

    fn write(&mut self, event: Event) -> Result<()> {
        let payload = Event { wall_time: now().as_secs_f64(), ..event }.encode_to_vec();
        let length = (payload.len() as u64).to_le_bytes();
        let frame = [&length[..], &masked_crc(&length), &payload, &masked_crc(&payload)].concat();
        self.file.write_all(&frame).with_context(|| format!("cannot write {}", self.path.display()))
    }
}

fn masked_crc(bytes: &[u8]) -> [u8; 4] {
    crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
