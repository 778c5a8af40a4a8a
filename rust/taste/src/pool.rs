//! The clips that may be asked about, and which of them make a fair pair.

use knack_data::clip::{Clip, Id};
use knack_infer::normalizer::RunningMoments;
use std::collections::BTreeSet;
use std::sync::Arc;

pub const MOST_CLIPS: usize = 1500;
const MOST_PARTNERS: usize = 7;
/// In standard deviations of each observed value: two starts this close look the same.
const SAME_START: f32 = 0.1;

#[derive(Clone)]
pub struct NamedClip {
    pub id: Id,
    pub clip: Arc<Clip>,
}

#[derive(Default)]
pub struct Pool {
    /// All of one behaviour, oldest first.
    pub clips: Vec<NamedClip>,
    /// Indices of two clips that begin alike, so that only the way of playing tells them apart.
    pub pairs: Vec<(usize, usize)>,
    spreads: Vec<f32>,
}

impl Pool {
    pub fn new(mut clips: Vec<NamedClip>) -> Self {
        let mut seen = BTreeSet::new();
        clips.retain(|it| seen.insert(it.id));
        clips.drain(..clips.len().saturating_sub(MOST_CLIPS));
        let Some(first) = clips.first() else { return Self::default() };
        let mut moments = RunningMoments::new(first.clip.observation(0).len());
        clips.iter().for_each(|it| moments.add(&it.clip.observations));
        let mut pool = Self { clips, pairs: Vec::new(), spreads: moments.normalizer().std };
        let pairs: BTreeSet<_> = (0..pool.clips.len())
            .flat_map(|a| pool.partners(a).into_iter().map(move |b| (a.min(b), a.max(b))))
            .collect();
        // Two places can look the same to an agent, and they do not to a person.
        let info = |at: usize| &pool.clips[at].clip.info;
        let are_takes = |&(a, b): &(usize, usize)| info(a).shares_situation_with(info(b));
        let takes: Vec<_> = pairs.iter().copied().filter(are_takes).collect();
        pool.pairs = if 2 * takes.len() > pairs.len() { takes } else { Vec::from_iter(pairs) };
        pool
    }

    /// The clips in the order of how much they begin like `clip`, each with its distance.
    pub fn by_start(&self, clip: &Clip) -> Vec<(f32, usize)> {
        let distance = |other: &Clip| {
            let values = clip.observation(0).iter().zip(other.observation(0)).zip(&self.spreads);
            let squares: f32 = values.map(|((a, b), spread)| ((a - b) / spread).powi(2)).sum();
            (squares / self.spreads.len() as f32).sqrt()
        };
        let mut all: Vec<_> =
            self.clips.iter().map(|it| distance(&it.clip)).zip(0usize..).collect();
        // Among equals, those that were recorded together.
        let apart = |at: usize| self.clips[at].clip.info.episode != clip.info.episode;
        all.sort_by(|a, b| a.0.total_cmp(&b.0).then(apart(a.1).cmp(&apart(b.1))));
        all
    }

    pub fn differ(&self, a: usize, b: usize) -> bool {
        let (a, b) = (&self.clips[a].clip, &self.clips[b].clip);
        a.actions != b.actions || a.observations != b.observations
    }

    fn partners(&self, index: usize) -> Vec<usize> {
        let own = &self.clips[index].clip;
        let is_on_same_side =
            |at: usize| self.clips[at].clip.info.is_held_out() == own.info.is_held_out();
        let mut others = self
            .by_start(own)
            .into_iter()
            .filter(|(_, at)| self.differ(index, *at) && is_on_same_side(*at))
            .peekable();
        let farthest = others.peek().map_or(0.0, |(nearest, _)| 1.5 * nearest + SAME_START);
        others
            .take(MOST_PARTNERS)
            .take_while(|(distance, _)| *distance <= farthest)
            .map(|(_, at)| at)
            .collect()
    }
}
