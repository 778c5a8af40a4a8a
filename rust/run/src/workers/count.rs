//! How many copies of the game train, where nobody has said. No clock is read, so that a run repeats.

/// One learner keeps up with about so many copies of a usual game.
const MOST_WORKERS: u32 = 8;
/// Past this many, a rollout has too little of each, and more of them need more steps.
const MOST_AGENTS: u32 = 256;
const BYTES_FOR_EACH: u64 = 1 << 30;
/// Of one agent. A shorter run is over before another copy has paid for its start.
const FEWEST_TICKS: u64 = 250_000;
/// From this many cores on, the learner gets one of its own.
const CORES_WITH_ONE_TO_SPARE: u32 = 4;

/// What can be seen of a run at its first decision.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// In one copy.
    pub agents: u32,
    /// Those of the run, summed over the agents. `None` if it has no end.
    pub ticks: Option<u64>,
    /// Whether the game takes longer over a step than the learner does.
    pub is_slower_than_learner: bool,
    pub cores: u32,
    pub memory_bytes: Option<u64>,
}

impl Workload {
    /// This process included.
    pub fn workers(self) -> u32 {
        if !self.is_slower_than_learner || self.ticks.is_some_and(|it| it < FEWEST_TICKS) {
            return 1;
        }
        let cores = self.cores - u32::from(self.cores >= CORES_WITH_ONE_TO_SPARE);
        let in_memory = self.memory_bytes.map_or(u32::MAX, |bytes| (bytes / BYTES_FOR_EACH) as u32);
        cores.min(MOST_WORKERS).min(MOST_AGENTS / self.agents.max(1)).min(in_memory).max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_game_gets_the_cores_that_it_can_use() {
        let usual = Workload {
            agents: 16,
            ticks: None,
            is_slower_than_learner: true,
            cores: 8,
            memory_bytes: None,
        };
        let on_cores = [1, 2, 3, 4, 8, 64].map(|cores| Workload { cores, ..usual }.workers());
        assert_eq!(on_cores, [1, 2, 3, 3, 7, 8]);
        assert_eq!(Workload { agents: 100, ..usual }.workers(), 2);
        assert_eq!(Workload { agents: 1000, ..usual }.workers(), 1);
        assert_eq!(Workload { memory_bytes: Some(4 << 30), ..usual }.workers(), 4);
        assert_eq!(Workload { ticks: Some(10_000), ..usual }.workers(), 1);
        assert_eq!(Workload { is_slower_than_learner: false, ..usual }.workers(), 1);
    }
}
