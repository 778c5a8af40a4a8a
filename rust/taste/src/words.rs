//! Says what a term rewards, in words that follow "You seem to like".

use crate::formula::Formula;
use crate::signal::{Aspect, OfItems, RangedSignal, Reading, Signal};
use crate::stretch::step_seconds;
use crate::term::Shape;
use knack_data::motion::BODY;
use knack_infer::policy::Behavior;
use knack_infer::space::ActionKind;

/// A change within this many seconds looks like a jerk, and a slower one like a sweep.
const JERK_SECONDS: f32 = 0.25;

/// Of the formula's first term.
pub fn of(Formula { signals, terms }: &Formula, behavior: &Behavior) -> String {
    let Some(&(term, weight)) = terms.first() else { return "nothing".into() };
    let (own, is_more) = (&signals[term.signal], weight > 0.0);
    let (name, seconds) =
        (name_of(&own.signal, behavior), term.lag() as f32 * step_seconds(behavior));
    let either = |more: String, less: String| if is_more { more } else { less };
    match term.shape {
        Shape::Level => level(&own.signal, behavior, is_more),
        Shape::Near(value) => either(
            format!("{name} {}", near(own, value)),
            format!("{name} far from {}", number(own, value)),
        ),
        Shape::Above(value) => {
            format!("{name} {} {}", if is_more { "above" } else { "below" }, number(own, value))
        }
        Shape::Change(_) if seconds <= JERK_SECONDS => {
            either(format!("quick changes of {name}"), format!("no sudden changes of {name}"))
        }
        Shape::Change(_) => either(
            format!("wide sweeps of {name}, about {seconds:.1} s each"),
            format!("{name} held steady"),
        ),
        Shape::Swing { .. } => format!("{name} swinging to and fro every {:.1} s", 2.0 * seconds),
        Shape::Follows { leader, .. } => {
            format!("{name} following {}", name_of(&signals[leader].signal, behavior))
        }
        Shape::Switch { gate, threshold, below, above } => {
            let gate = &signals[gate];
            let when = |side: &str| {
                format!(
                    "while {} is {side} {}",
                    name_of(&gate.signal, behavior),
                    number(gate, threshold)
                )
            };
            match (below.map(|it| near(own, it)), above.map(|it| near(own, it))) {
                (Some(below), Some(above)) => {
                    format!("{name} {below} {}, and otherwise {above}", when("below"))
                }
                (Some(below), None) => format!("{name} {below} {}", when("below")),
                (None, above) => format!("{name} {} {}", above.unwrap_or_default(), when("above")),
            }
        }
    }
}

fn level(signal: &Signal, behavior: &Behavior, is_more: bool) -> String {
    let either = |more, less| if is_more { more } else { less };
    match signal {
        Signal::Jerk => either("abrupt moves", "smooth moves").into(),
        Signal::Effort => either("forceful moves", "gentle moves").into(),
        Signal::Motion(part, Aspect::Speed | Aspect::ForwardSpeed) if part == BODY => {
            either("a faster pace", "a slower pace").into()
        }
        Signal::Motion(part, Aspect::Height) if part == BODY => {
            either("being higher up", "staying low").into()
        }
        Signal::Action(..) => {
            format!("{} of {}", either("more", "less"), name_of(signal, behavior))
        }
        _ => format!("{} {}", name_of(signal, behavior), either("higher", "lower")),
    }
}

fn near(signal: &RangedSignal, value: f32) -> String {
    match value {
        _ if value <= signal.low => "at its lowest".into(),
        _ if value >= signal.high => "at its highest".into(),
        _ => format!("near {}", number(signal, value)),
    }
}

/// With as many digits as its range needs.
fn number(RangedSignal { signal, low, high }: &RangedSignal, value: f32) -> String {
    let is_angle = matches!(
        signal,
        Signal::Motion(_, Aspect::Yaw | Aspect::Pitch | Aspect::Roll)
            | Signal::Observed(_, Reading::Bearing { .. })
    );
    if is_angle {
        return format!("{}°", value.to_degrees().round() as i32);
    }
    let digits = (2.3 - (high - low).log10()).clamp(0.0, 6.0) as usize;
    let is_zero = value.abs() < 0.01 * (high - low);
    if is_zero { "0".into() } else { format!("{value:.digits$}") }
}

fn name_of(signal: &Signal, behavior: &Behavior) -> String {
    let quoted =
        |name: &str| if name.is_empty() { "the observation".into() } else { format!("\"{name}\"") };
    match signal {
        Signal::Effort => "the effort".into(),
        Signal::Jerk => "the abruptness".into(),
        Signal::Action(name, column) => {
            let part = behavior.spaces.action.parts().iter().find(|part| part.name == *name);
            match part.map(|part| part.kind) {
                Some(ActionKind::Continuous(1) | ActionKind::Discrete(2)) => {
                    format!("the action \"{name}\"")
                }
                Some(ActionKind::Discrete(_)) => {
                    format!("choice {column} of the action \"{name}\"")
                }
                _ => format!("the action \"{name}\"[{column}]"),
            }
        }
        Signal::Observed(name, reading) => {
            let size = behavior
                .spaces
                .observation
                .parts()
                .find(|(known, _)| known == name)
                .map_or(0, |(_, size)| size);
            let name = quoted(name);
            let span = |from, to| {
                if to - from == size {
                    name.clone()
                } else {
                    format!("{name}[{from} to {}]", to - 1)
                }
            };
            match *reading {
                Reading::Value(_) if size == 1 => name,
                Reading::Value(at) => format!("{name}[{at}]"),
                Reading::Length => format!("the length of {name}"),
                Reading::Bearing { .. } => format!("the direction of {name}"),
                Reading::Least(from, to) => format!("the least of {}", span(from, to)),
                Reading::Greatest(from, to) => format!("the greatest of {}", span(from, to)),
                Reading::Items(_, OfItems::Count) => format!("the number of {name}"),
                Reading::Items(_, OfItems::Mean(at)) => format!("the mean of value {at} of {name}"),
                Reading::Items(_, OfItems::Nearest(_)) => {
                    format!("the distance to the nearest of {name}")
                }
            }
        }
        Signal::Motion(part, aspect) if part == BODY => format!("the {}", aspect_name(*aspect)),
        Signal::Motion(part, aspect) => format!(
            "the {} of {}",
            aspect_name(*aspect),
            part.rsplit('/').next().unwrap_or_default()
        ),
    }
}

fn aspect_name(aspect: Aspect) -> &'static str {
    match aspect {
        Aspect::X => "x position",
        Aspect::Height => "height",
        Aspect::Z => "z position",
        Aspect::Yaw => "facing",
        Aspect::Pitch => "tilt",
        Aspect::Roll => "lean",
        Aspect::Speed => "speed",
        Aspect::ForwardSpeed => "forward speed",
        Aspect::SidewaysSpeed => "sideways speed",
        Aspect::VerticalSpeed => "upward speed",
        Aspect::TurnRate => "turning",
        Aspect::TiltRate => "spin",
        Aspect::Acceleration => "acceleration",
    }
}
