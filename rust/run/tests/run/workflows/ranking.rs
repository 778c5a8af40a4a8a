use super::id;
use knack_run::workflows::ranking::{ScoredClip, rank};
use serde_json::json;

#[test]
fn clips_are_ranked_by_score_and_by_spread() {
    let clips = [(1, 0.5, 0.75), (2, -1.0, 0.25), (3, 2.0, 0.5)]
        .map(|(number, score, spread)| ScoredClip { id: id(number), score, spread });
    let ranked = rank(clips.into(), 2).map(|it| (it.key, [it.clips[0].id, it.clips[1].id]));
    let expected = [("best", [3, 1]), ("worst", [2, 1]), ("unsure", [1, 3])];
    assert_eq!(ranked, expected.map(|(key, numbers)| (key, numbers.map(id))));

    let [best, ..] = rank(clips.into(), 1);
    let words = format!("It likes best:\n  {}  score +2.00, give or take 0.50", id(3));
    assert_eq!(best.in_words(), words);
    assert_eq!(json!(best.clips), json!([{"id": id(3), "score": 2.0, "spread": 0.5}]));
}
