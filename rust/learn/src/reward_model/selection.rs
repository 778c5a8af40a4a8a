//! Chooses the pairs of a round.

use knack_data::clip::{Clip, Id};
use knack_data::labels::unordered;
use knack_data::library::random_pair;
use knack_data::preferences::{RewardModel, Scores};
use knack_infer::random::Rng;
use std::collections::{HashMap, HashSet};

const CANDIDATES: usize = 200;
const CANDIDATES_PER_PAIR: usize = 4;

/// Up to `count` pairs that are not in `asked`: with a model, those on whose winner its members
/// disagree most. Held-out pairs stay as they were drawn, or the accuracy would be that of the
/// hardest pairs alone.
pub fn choose_pairs(
    clips: &[(Id, Clip)],
    model: Option<&RewardModel>,
    count: usize,
    asked: &HashSet<(Id, Id)>,
    rng: &mut Rng,
) -> Vec<(Id, Id)> {
    let infos: Vec<_> = clips.iter().map(|(id, clip)| (*id, &clip.info)).collect();
    let wanted = if model.is_some() { CANDIDATES.max(CANDIDATES_PER_PAIR * count) } else { count };
    let (mut candidates, mut drawn) = (Vec::new(), HashSet::new());
    while candidates.len() < wanted {
        let is_free =
            |(a, b)| !asked.contains(&unordered(a, b)) && !drawn.contains(&unordered(a, b));
        let Some((a, b)) = random_pair(&infos, rng, is_free) else { break };
        drawn.insert(unordered(a, b));
        candidates.push((a, b));
    }
    let Some(model) = model else { return candidates };

    let score = |clip: &Clip| (clip.info.is_held_out(), model.score_clip(clip));
    let scores: HashMap<_, _> = clips.iter().map(|(id, clip)| (*id, score(clip))).collect();
    let is_held_out = |(a, b): &(Id, Id)| scores[a].0 && scores[b].0;
    let mut chosen: Vec<_> = candidates.iter().take(count).copied().filter(is_held_out).collect();
    let disagreement = |(a, b): &(Id, Id)| {
        let members = model.members.iter().zip(&scores[a].1.0).zip(&scores[b].1.0);
        let a_wins =
            members.map(|((member, a), b)| vec![1.0 / (1.0 + (member.std * (b[0] - a[0])).exp())]);
        Scores(a_wins.collect()).means_and_spreads().map(|(_, spread)| spread).sum::<f32>()
    };
    let trained_on = candidates.iter().filter(|pair| !is_held_out(pair));
    let mut ranked: Vec<_> = trained_on.map(|pair| (disagreement(pair), *pair)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));

    // One odd clip puzzles the members against every partner, so each is asked about once first.
    let mut used = HashSet::new();
    let (fresh, repeats): (Vec<_>, Vec<_>) =
        ranked.into_iter().map(|(_, pair)| pair).partition(|(a, b)| {
            !used.contains(a) && !used.contains(b) && used.insert(*a) && used.insert(*b)
        });
    chosen.extend(fresh.into_iter().chain(repeats).take(count - chosen.len()));
    chosen
}
