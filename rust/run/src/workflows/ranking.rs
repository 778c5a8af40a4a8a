//! The clips that a reward model likes, dislikes and doubts most.

use knack_data::clip::Id;
use knack_data::library::Library;
use knack_data::preferences::RewardModel;
use knack_infer::policy::Behavior;
use serde::Serialize;

const NEWEST_CLIPS: usize = 2000;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct ScoredClip {
    pub id: Id,
    /// The mean of the model's members, and how far they differ.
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

pub fn score_newest(
    library: &Library,
    behavior: &Behavior,
    model: &RewardModel,
) -> Vec<ScoredClip> {
    let fitting = library
        .clips()
        .rev()
        .filter(|(_, info)| !info.is_remainder && info.behavior.is_like(behavior));
    let scored = fitting.take(NEWEST_CLIPS).filter_map(|(id, _)| {
        let (score, spread) = model.judge(&library.folder.read_clip(id).ok()?);
        Some(ScoredClip { id, score, spread })
    });
    scored.collect()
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
