//! What an arena holds as each of its episodes starts.

use std::collections::BTreeMap;

/// A node that a reset hides at random would seldom be missing at this many starts in a row.
const FEWEST_STARTS: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Census {
    /// By the path of each saved node that the first start had: the starts since it was last there.
    absences: BTreeMap<String, usize>,
    /// At each start, the number of bodies and areas that scripts have added.
    spawned: Vec<usize>,
}

impl Census {
    pub fn add_start(&mut self, present: Vec<String>, spawned: usize) {
        self.absences.values_mut().for_each(|starts| *starts += 1);
        for path in present {
            if self.spawned.is_empty() || self.absences.contains_key(&path) {
                self.absences.insert(path, 0);
            }
        }
        self.spawned.push(spawned);
    }

    /// The nodes that never came back, without those under another such node.
    pub(super) fn lost(&self) -> Vec<&str> {
        let is_lost = |path: &str| self.absences.get(path).is_some_and(|&it| it >= FEWEST_STARTS);
        let is_topmost = |path: &str| !path.match_indices('/').any(|(at, _)| is_lost(&path[..at]));
        self.absences
            .keys()
            .map(String::as_str)
            .filter(|it| is_lost(it) && is_topmost(it))
            .collect()
    }

    /// The spawned nodes at the first start and at the last, if their number has kept growing,
    /// or has only ever shrunk.
    pub(super) fn drift(&self) -> Option<(usize, usize)> {
        let (first, last) = (*self.spawned.first()?, *self.spawned.last()?);
        let rises = self.spawned.windows(2).filter(|pair| pair[1] > pair[0]).count();
        let falls = self.spawned.windows(2).filter(|pair| pair[1] < pair[0]).count();
        let piles_up = rises >= FEWEST_STARTS && rises > 4 * falls && last >= first + rises;
        let runs_out = rises == 0 && falls > 0 && self.spawned.len() > FEWEST_STARTS;
        (piles_up || runs_out).then_some((first, last))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(starts: usize, start: impl Fn(usize) -> (&'static [&'static str], usize)) -> Census {
        let mut census = Census::default();
        for (present, spawned) in (0..starts).map(start) {
            census.add_start(present.iter().map(|&it| it.into()).collect(), spawned);
        }
        census
    }

    #[test]
    fn a_node_is_lost_only_if_it_stays_away() {
        let census = of(20, |start| match start {
            0 => (&["Coin", "Coin/Glow", "Coin2", "Wall"], 0),
            15 => (&["Coin2", "Wall"], 0),
            _ => (&["Wall"], 0),
        });
        assert_eq!(census.lost(), ["Coin"]);
    }

    #[test]
    fn spawned_nodes_drift_only_if_their_number_moves_one_way() {
        assert_eq!(of(20, |start| (&[], 5 - start.min(3))).drift(), Some((5, 2)));
        assert_eq!(of(20, |start| (&[], 2 * start)).drift(), Some((0, 38)));
        assert_eq!(of(40, |start| (&[], start * 7 % 11)).drift(), None);
        assert_eq!(of(20, |start| (&[], 30 * start.min(1))).drift(), None);
    }
}
