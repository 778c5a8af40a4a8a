//! What a carried policy kept, dropped and added.

use serde::Serialize;
use std::collections::BTreeSet;
use std::fmt;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Changes {
    pub kept: Vec<String>,
    pub dropped: Vec<String>,
    pub added: Vec<String>,
    /// Before and now, if they differ.
    pub decision_period: Option<(u32, u32)>,
}

impl Changes {
    /// Of one part, which has `size` values now. `targets` has an entry for each that it had.
    pub(super) fn note(&mut self, part: &str, targets: &[Option<usize>], size: usize) {
        let kept = targets.iter().flatten().count();
        let filled = targets.iter().flatten().collect::<BTreeSet<_>>().len();
        for (list, count, all) in [
            (&mut self.kept, kept, targets.len()),
            (&mut self.dropped, targets.len() - kept, targets.len()),
            (&mut self.added, size - filled, size),
        ] {
            list.extend((count > 0).then(|| match count == all {
                true => part.to_owned(),
                false => format!("{count} of the {all} values of {part}"),
            }));
        }
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [kept, dropped, added] = [&self.kept, &self.dropped, &self.added]
            .map(|list| if list.is_empty() { "nothing".into() } else { list.join(", ") });
        write!(f, "Kept: {kept}. Dropped: {dropped}. Added: {added}.")?;
        self.decision_period.iter().try_for_each(|(before, now)| {
            write!(
                f,
                " decision_period was {before} and is now {now}, so it may play worse at first."
            )
        })
    }
}
