//! Shared with the tests of the crates above.

#[track_caller]
pub fn assert_refused<T>(result: anyhow::Result<T>, words: &[&str]) {
    let message = format!("{:#}", result.err().expect("it should be refused"));
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}
