//! The clips that a reward model likes, dislikes and doubts most.

use knack_data::clip::Id;
use knack_taste::model::Taste;
use knack_taste::pool::NamedClip;
use knack_taste::study::Study;
use serde::Serialize;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct ScoredClip {
    pub id: Id,
    /// The model's reward, and how far its hypotheses or its networks differ on that.
    pub score: f32,
    pub spread: f32,
}

pub struct Ranking {
    /// Its name in JSON.
    pub key: &'static str,
    title: &'static str,
    pub clips: Vec<ScoredClip>,
}

impl Ranking {
    pub fn in_words(&self) -> String {
        let lines = self.clips.iter().map(|ScoredClip { id, score, spread }| {
            format!("\n  {id}  score {score:+.2}, give or take {spread:.2}")
        });
        format!("{}:{}", self.title, lines.collect::<String>())
    }
}

pub fn score_pool(study: &Study, taste: &Taste) -> Vec<ScoredClip> {
    let scored = |NamedClip { id, clip }: &NamedClip| {
        let of_ensemble = taste.ensemble.as_ref().map(|(ensemble, _)| ensemble.judge(clip).1);
        (*id, taste.score(clip), of_ensemble.unwrap_or_else(|| study.doubt(clip)))
    };
    let scored: Vec<_> = study.pool.clips.iter().map(scored).collect();
    let mean = scored.iter().map(|it| it.1).sum::<f32>() / scored.len() as f32;
    scored
        .into_iter()
        .map(|(id, score, spread)| ScoredClip { id, score: score - mean, spread })
        .collect()
}

/// The first `top` clips of each kind.
pub fn rank(mut clips: Vec<ScoredClip>, top: usize) -> [Ranking; 3] {
    let mut lowest_first = |key, title, order: fn(&ScoredClip) -> f32| {
        clips.sort_by(|a, b| order(a).total_cmp(&order(b)));
        Ranking { key, title, clips: clips.iter().take(top).copied().collect() }
    };
    [
        lowest_first("best", "It likes best", |clip| -clip.score),
        lowest_first("worst", "It likes least", |clip| clip.score),
        lowest_first("unsure", "It is least sure of", |clip| -clip.spread),
    ]
}

/// What one clip of the pool in twenty beats. With no clips, nothing is known to be the best.
pub fn best_score(study: &Study, taste: &Taste) -> f32 {
    let mut scores: Vec<_> = study.pool.clips.iter().map(|it| taste.score(&it.clip)).collect();
    scores.sort_by(|a, b| b.total_cmp(a));
    scores.get(scores.len() / 20).copied().unwrap_or(f32::MAX)
}
