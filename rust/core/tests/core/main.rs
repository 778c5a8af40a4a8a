mod channels;
mod config;
mod exchange;
mod fuzz;
mod interop;
mod library;
mod policy;
mod preferences;
mod replay;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[track_caller]
fn assert_refused<T>(result: anyhow::Result<T>, words: &[&str]) {
    let message = format!("{:#}", result.err().expect("it should be refused"));
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}
