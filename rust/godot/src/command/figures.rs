//! Scores, counts and times in words.

use crate::modes::BehaviorReport;
use knack_infer::episode::Score;
use knack_play::session::Session;
use knack_run::evaluation::ShippedScore;
use knack_run::league::Standing;
use knack_run::league::ladder::{RUNGS, fails_to_beat};
use knack_run::league::ratings::Record;
use serde_json::Value;

/// In a game with no notion of success, "0%" would read as a failure.
fn brief(score: &Score, can_succeed: bool) -> String {
    let success = can_succeed.then(|| format!(", {:.0}% success", 100.0 * score.success_rate));
    format!("return {:.2}{}{}", score.mean_return, success.unwrap_or_default(), violations(score))
}

pub fn with_intervals(score: &Score, can_succeed: bool) -> String {
    let likely = |[low, high]: [f64; 2]| format!(" (likely {low:.2} to {high:.2})");
    let [low, high] = score.success_interval.map(|share| 100.0 * share);
    let success = can_succeed.then(|| {
        format!(", {:.0}% success (likely {low:.0} to {high:.0}%)", 100.0 * score.success_rate)
    });
    format!(
        "return {:.2}{}{}{}",
        score.mean_return,
        score.return_interval.map(likely).unwrap_or_default(),
        success.unwrap_or_default(),
        violations(score)
    )
}

fn violations(score: &Score) -> String {
    match score.violations.is_empty() {
        true => String::new(),
        false => format!(", {:.2} violations", score.mean_violations),
    }
}

/// For the progress line.
pub fn so_far(in_training: Option<&Score>, report: &BehaviorReport) -> String {
    if let Some(Standing { latest, .. }) = &report.standing {
        return latest
            .as_ref()
            .map_or("no rating yet".into(), |it| format!("rating {}", it.rating));
    }
    match (&report.latest, in_training) {
        (Some(shipped), _) => format!("{} as shipped", brief(&shipped.score, report.can_succeed)),
        (None, Some(score)) => format!("{} in training", brief(score, report.can_succeed)),
        (None, None) => "no return yet".into(),
    }
}

/// What the best policy scores. Where it has no figure, that is said, with the nearest that there is.
pub fn of_best(in_training: Option<&Score>, report: &BehaviorReport) -> String {
    let BehaviorReport { best, latest, can_succeed, .. } = report;
    if let Some(standing) = &report.standing {
        return of_standing(standing);
    }
    let describe = |ShippedScore { score, cut_episodes, is_held_out, .. }: &ShippedScore| {
        let (figures, count) = (with_intervals(score, *can_succeed), score.episodes);
        let episodes = match is_held_out {
            true => format!("{count} fresh episodes"),
            false => format!("the {count} episodes that chose it"),
        };
        let cut = (*cut_episodes > 0).then(|| format!(", {cut_episodes} of them cut short"));
        format!("{figures}, on {episodes}{}", cut.unwrap_or_default())
    };
    const UNSCORED: &str = "not scored as shipped (eval does that)";
    match (best, latest, in_training) {
        (Some(best), ..) => describe(best),
        (None, Some(ShippedScore { steps, score, .. }), _) => format!(
            "{UNSCORED}; the policy of step {} had {}",
            grouped(*steps),
            with_intervals(score, *can_succeed)
        ),
        (None, None, Some(score)) => {
            format!("{UNSCORED}; in training, {}", brief(score, *can_succeed))
        }
        (None, None, None) => "no return yet".into(),
    }
}

fn of_standing(standing: &Standing) -> String {
    let Standing { best, latest, starts_untrained, against_oldest, against_given, .. } = standing;
    if latest.is_none() {
        return "not rated, since too few matches were played".into();
    }
    let first = if *starts_untrained { "an untrained policy" } else { "the pool's oldest policy" };
    let against = |(name, record): (&str, &Record)| {
        let score = 100.0 * record.score().unwrap_or_default();
        format!("{score:.0}% in {} matches against {name}", record.matches())
    };
    let given = against_given.iter().map(|(name, record)| (name.as_str(), record));
    let met =
        [("that", against_oldest)].into_iter().chain(given).filter(|(_, it)| it.matches() > 0);
    let scores: Vec<_> = met.map(against).collect();
    let scores = if scores.is_empty() {
        String::new()
    } else {
        format!("; it scored {}", scores.join(", and "))
    };
    format!(
        "rating {} from {} matches, where {first} has 0{scores}",
        best.rating,
        grouped(best.rating.matches)
    )
}

/// `None` for a behaviour with no rival.
pub fn of_ladder(report: &BehaviorReport) -> Option<String> {
    let Standing { ladder, starts_untrained, against_oldest, against_pool, .. } =
        report.standing.as_ref()?;
    let Some(ladder) = ladder else {
        let cause = match *starts_untrained && fails_to_beat(*against_oldest) {
            true => "the best policy does not beat an untrained one, whatever its rating",
            false => "no three past selves differ enough in strength",
        };
        let draws = f64::from(against_pool.draws) / against_pool.matches() as f64;
        let advice = (draws > 0.5).then(|| {
            format!(" {:.0}% of its matches were draws; train for longer, or make a draw harder to reach.", 100.0 * draws)
        });
        return Some(format!("No ladder, since {cause}.{}", advice.unwrap_or_default()));
    };
    let rungs: Vec<_> =
        RUNGS.iter().zip(ladder).map(|(name, it)| format!("{name} {}", it.rating)).collect();
    Some(format!("Ladder: {}.", rungs.join(", ")))
}

pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

pub fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        whole @ 0..60 => format!("{whole} s"),
        whole @ 60..3600 => format!("{} min {} s", whole / 60, whole % 60),
        whole => format!("{} h {} min", whole / 3600, whole % 3600 / 60),
    }
}

/// `None` for a scene with no game parameters.
pub fn parameters(session: &Session) -> Option<String> {
    let all: Vec<_> =
        session.parameters.in_use().iter().map(|(name, it)| format!("{name}={it}")).collect();
    (!all.is_empty()).then(|| format!("Game parameters: {}", all.join(", ")))
}

pub fn parameters_as_json(session: &Session) -> Value {
    session.parameters.in_use().into_iter().map(|(name, it)| (name, it.to_string())).collect()
}
