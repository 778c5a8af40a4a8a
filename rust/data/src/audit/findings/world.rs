//! A world that does not return to its start.

use super::finding;
use crate::audit::{Census, Evidence, Finding, Flaw};

const MOST_NAMED: usize = 4;
const REMEDY: &str = "So later episodes are not the game that you made. Add a KnackRestart under the agent, and list any autoloads in it; or undo this in _reset().";

pub fn not_reset(Evidence { censuses, .. }: &Evidence) -> Option<Finding> {
    let lost = censuses.iter().map(Census::lost).max_by_key(Vec::len).filter(|it| !it.is_empty());
    let lost = lost.map(|paths| {
        let more = paths.len().saturating_sub(MOST_NAMED);
        format!(
            "The first episode started with these nodes or values, which never came back: {}{}.",
            paths[..paths.len() - more].join(", "),
            if more > 0 { format!(" and {more} more") } else { String::new() }
        )
    });
    let piled = censuses.iter().find_map(Census::drift).map(|(first, last)| {
        format!("Bodies and areas that scripts spawn are not put back: the first episode started with {first}, and the last with {last}.")
    });
    let evidence: Vec<_> = lost.into_iter().chain(piled).collect();
    let message = format!("{} {REMEDY}", evidence.join(" "));
    (!evidence.is_empty()).then(|| finding(Flaw::WorldNotReset, "", Vec::new(), message))
}
