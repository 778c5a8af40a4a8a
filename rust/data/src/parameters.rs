//! Game parameters: named numbers that a scene reads, and how each gets its value in an episode.

use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

const CURRICULUM: &str = "curriculum:";

/// By name.
pub type Parameters = BTreeMap<String, Schedule>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Schedule {
    Fixed(f64),
    /// Drawn between the two for each episode.
    Drawn(f64, f64),
    /// The first at the curriculum's start, and the second at its end.
    Curriculum(f64, f64),
}

impl Schedule {
    /// `draw` gives a number from 0 to 1. With `is_whole`, every whole number of a range is as likely.
    pub fn value(self, is_whole: bool, difficulty: f64, draw: impl FnOnce() -> f64) -> f64 {
        let value = match self {
            Self::Fixed(value) => value,
            Self::Drawn(a, b) if is_whole => {
                let (low, high) = (a.min(b).round(), a.max(b).round());
                (low + draw() * (high - low + 1.0)).floor().min(high)
            }
            Self::Drawn(a, b) => a + draw() * (b - a),
            Self::Curriculum(easy, hard) => easy + difficulty * (hard - easy),
        };
        if is_whole { value.round() } else { value }
    }
}

impl FromStr for Schedule {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_ascii_lowercase();
        let number = |part: &str| {
            let number = match part.trim() {
                "true" => Some(1.0),
                "false" => Some(0.0),
                part => part.parse().ok().filter(|it: &f64| it.is_finite()),
            };
            number.with_context(|| {
                format!("{text:.60} is not a number, LOW..HIGH or {CURRICULUM}EASY..HARD")
            })
        };
        let range = lower.strip_prefix(CURRICULUM);
        ensure!(!lower.contains("..."), "{text:.60} has three dots; write a range with two");
        Ok(match (range.unwrap_or(&lower).split_once(".."), range) {
            (Some((easy, hard)), Some(_)) => Self::Curriculum(number(easy)?, number(hard)?),
            (Some((low, high)), None) => Self::Drawn(number(low)?, number(high)?),
            (None, Some(_)) => bail!("{text:.60} needs two values, as in {CURRICULUM}1..5"),
            (None, None) => Self::Fixed(number(&lower)?),
        })
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(value) => write!(f, "{value}"),
            Self::Drawn(low, high) => write!(f, "{low}..{high}"),
            Self::Curriculum(easy, hard) => write!(f, "{CURRICULUM}{easy}..{hard}"),
        }
    }
}

/// Takes a value as TOML or a script gives it.
pub fn read(name: &str, value: &toml::Value) -> Result<(String, Schedule)> {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    ensure!(!text.trim().is_empty(), "parameter {name:.60} has no value");
    let schedule = text.parse().with_context(|| format!("parameter {name:.60}"))?;
    Ok((name.trim().to_lowercase(), schedule))
}

/// Takes `NAME=VALUE`.
pub fn assignment(text: &str) -> Result<(String, Schedule)> {
    let (name, value) = text.rsplit_once('=').context("expected NAME=VALUE")?;
    read(name, &value.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schedule_reads_back_as_it_is_written_and_a_slip_is_refused() {
        for text in ["-0.5", "-3..-1.5", "curriculum:9..0.25"] {
            assert_eq!(text.parse::<Schedule>().unwrap().to_string(), text);
        }
        assert_eq!(
            assignment(" Wind = 1 .. 2").unwrap(),
            ("wind".into(), Schedule::Drawn(1.0, 2.0))
        );
        for text in ["", "1,5", "1..", "1...5", "nan", "inf", "curriculum:3", "1..2..3"] {
            assert!(text.parse::<Schedule>().is_err(), "{text}");
        }
    }

    #[test]
    fn whole_numbers_are_equally_likely_and_a_curriculum_may_fall() {
        let drawn = [0.0, 0.3, 0.34, 0.66, 0.67, 1.0];
        let values = drawn.map(|share| Schedule::Drawn(1.0, 3.0).value(true, 1.0, || share));
        assert_eq!(values, [1.0, 1.0, 2.0, 2.0, 3.0, 3.0]);
        assert_eq!(Schedule::Curriculum(8.0, 4.0).value(false, 0.25, || unreachable!()), 7.0);
    }
}
