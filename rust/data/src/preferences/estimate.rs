//! How well a reward model does, and what that means in words.

pub use knack_infer::statistics::Proportion;

/// With fewer held-out labels than this, an accuracy says nothing.
const FEWEST_TO_MEASURE: usize = 5;

/// How often a reward model picks the labeller's winner on episodes that it never saw.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Accuracy {
    pub held_out: Option<Proportion>,
    pub is_by_people: bool,
}

impl Accuracy {
    pub fn in_words(&self) -> String {
        let Some(accuracy) = self.held_out.filter(|accuracy| accuracy.count >= FEWEST_TO_MEASURE)
        else {
            return "There are too few labels to hold some out and measure the model. About 50 are enough.".into();
        };
        let meaning = match accuracy.share {
            ..0.6 => "That is little better than a coin: label more, and keep to one question.",
            _ if accuracy.low <= 0.5 => "That may still be luck; more labels will tell.",
            ..0.7 => "That is a weak signal; more labels will help.",
            0.95.. if self.is_by_people && accuracy.low > 0.85 => {
                "People are rarely so consistent: check that the clips do not give the answer away."
            }
            _ => "That is healthy.",
        };
        format!(
            "The model agrees with {accuracy} of {} labels that it never saw. {meaning}",
            accuracy.count
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn right(count: usize, of: usize) -> Option<Proportion> {
        Proportion::of((0..of).map(|index| f64::from(index < count)))
    }

    #[test]
    fn the_interval_is_wilsons() {
        assert_eq!(right(8, 10).unwrap().to_string(), "80% (likely 49 to 94%)");
        assert_eq!(right(0, 0), None);
    }

    #[test]
    fn the_words_follow_the_share_and_the_evidence() {
        for (count, of, word) in [
            (2, 2, "too few"),
            (52, 100, "coin"),
            (8, 10, "luck"),
            (65, 100, "weak"),
            (80, 100, "healthy"),
            (99, 100, "give the answer away"),
        ] {
            let words = Accuracy { held_out: right(count, of), is_by_people: true }.in_words();
            assert!(words.contains(word), "{words}");
        }
    }
}
