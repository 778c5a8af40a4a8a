//! Seeded generators. Nothing in Knack draws from a process-wide one.

use rand::{RngExt, SeedableRng};

pub type Rng = rand_pcg::Pcg64Mcg;

/// A generator of its own for each purpose, so that one's draws never shift another's.
pub fn generator(seed: u64, purpose: &str) -> Rng {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&seed.to_le_bytes()).update(purpose.as_bytes());
    let mut state = [0; 16];
    hasher.finalize_xof().fill(&mut state);
    Rng::from_seed(state)
}

pub fn normal(rng: &mut Rng) -> f32 {
    rng.sample(rand_distr::StandardNormal)
}

/// The largest logit after this noise is a draw from the softmax.
pub fn gumbel(rng: &mut Rng) -> f32 {
    -(-rng.sample::<f32, _>(rand::distr::Open01).ln()).ln()
}
