//! Spoils copies of a sound file. `KNACK_FUZZ_ROUNDS` raises the number of copies.

use knack_infer::random::{Rng, generator};
use rand::RngExt;
use rand::seq::{IndexedMutRandom, IndexedRandom};
use std::panic::{AssertUnwindSafe, catch_unwind};

const NUMBERS: &str =
    "0 1 2 3 -1 64 65537 4294967295 4294967296 18446744073709551615 1e38 1e-45 1e999 0.5";
const WORDS: [&str; 14] =
    ["null", "true", "[", "]", "{", "}", ",", ";", "\"", "'", "\n", "é", "\0", "="];

pub fn fuzz(
    name: &str,
    spoil: impl Fn(&mut Rng) -> Vec<u8>,
    open: impl Fn(&[u8]) -> anyhow::Result<()>,
) {
    let rounds: usize = std::env::var("KNACK_FUZZ_ROUNDS").map_or(10_000, |it| it.parse().unwrap());
    let (mut rng, mut accepted) = (generator(1, name), 0);
    for round in 0..rounds {
        let bytes = spoil(&mut rng);
        let result = catch_unwind(AssertUnwindSafe(|| open(&bytes)));
        let result =
            result.unwrap_or_else(|_| panic!("{name}, round {round}: {}", bytes.escape_ascii()));
        accepted += usize::from(result.is_ok());
    }
    assert!((rounds / 200..rounds).contains(&accepted), "{name}: {accepted} were accepted");
}

pub fn spoilt(sound: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = sound.to_vec();
    for _ in 0..rng.random_range(1..4) {
        let at = rng.random_range(0..=bytes.len());
        let end = bytes.len().min(at + rng.random_range(0..12));
        let digit = (at..bytes.len()).find(|&at| bytes[at].is_ascii_digit()).unwrap_or(at);
        let digits = bytes[digit..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let numbers: Vec<_> = NUMBERS.split(' ').collect();
        let (place, other) = match rng.random_range(0..8) {
            0 => (at..end, Vec::new()),
            1 => (at..at, bytes[at..end].to_vec()),
            2 => (at..at, WORDS.choose(rng).unwrap().as_bytes().to_vec()),
            3 => (at..end.min(at + 1), vec![rng.random()]),
            _ => (digit..digit + digits, numbers.choose(rng).unwrap().as_bytes().to_vec()),
        };
        bytes.splice(place, other);
    }
    bytes
}

/// With the length and the checksum put right, or those would refuse nearly every copy.
pub fn spoilt_within(sound: &[u8], rng: &mut Rng) -> Vec<u8> {
    let (header, data) =
        sound[8..].split_at(u64::from_le_bytes(sound[..8].try_into().unwrap()) as usize);
    let (mut header, mut data) = (header.to_vec(), data[..data.len() - 4].to_vec());
    if rng.random_ratio(1, 4) && !data.is_empty() {
        let extreme = [f32::MAX, f32::MIN, 0.0, 1e-45, f32::NAN].choose(rng).unwrap();
        *data.as_chunks_mut().0.choose_mut(rng).unwrap() = extreme.to_le_bytes();
    } else {
        // Knack's own part comes first.
        let end = if rng.random() { header.len() } else { header.len() / 2 };
        header.splice(..end, spoilt(&header[..end], rng));
    }
    let content = [&(header.len() as u64).to_le_bytes(), &header[..], &data].concat();
    [&content[..], &crc32c::crc32c(&content).to_le_bytes()].concat()
}

pub fn fixture(path: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../tests/fixtures/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}
