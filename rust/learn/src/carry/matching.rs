//! Finds where each value of an observation or an action has gone.

use super::report::Changes;
use knack_infer::goal::{PREFIX, ROTATION};
use knack_infer::part::PartKind;
use knack_infer::policy::Arrangement;
use knack_infer::space::{ActionPart, ActionSpace, ObservationSpace, UNNAMED_PART};
use std::collections::BTreeMap;
use std::mem::discriminant;

/// For each old column, the new one that takes its place.
pub type Targets = Vec<Option<usize>>;

type Arrangements = BTreeMap<String, Arrangement>;
type Observed<'a> = (&'a ObservationSpace, &'a Arrangements);
type Acted<'a> = (&'a ActionSpace, &'a Arrangements);

/// A place has a successor if one lies within this share of the gap to that one's neighbour.
const REACH: f32 = 0.75;

pub fn observations(old: Observed, new: Observed, changes: &mut Changes) -> Targets {
    let has_own_frame = |space: &ObservationSpace| space.parts().any(|(name, _)| name == ROTATION);
    let is_turned = has_own_frame(old.0) != has_own_frame(new.0);
    let label = |name: &str| match name {
        UNNAMED_PART => "the script's observation".to_owned(),
        _ => format!("observation {name:?}"),
    };
    let arrangement = |(_, all): Observed<'_>, name: &str, size| {
        all.get(name).filter(|it| it.size() == size).cloned()
    };
    let (mut unmatched, mut start) = (BTreeMap::new(), 0);
    for (name, size) in new.0.parts() {
        unmatched.insert(name, (start, size));
        start += size;
    }
    let mut targets = Vec::new();
    for (name, size) in old.0.parts() {
        // In another frame the goal's values mean something else.
        let is_same = !(is_turned && name.starts_with(PREFIX))
            && match (old.0.kind(name), new.0.kind(name)) {
                (Some(PartKind::List(old)), Some(PartKind::List(new))) => {
                    (old.width, old.axes) == (new.width, new.axes)
                }
                // An encoder reads only the shape that it has learned.
                (old, new) => old == new,
            };
        let (start, new_size) = is_same.then(|| unmatched.remove(name)).flatten().unwrap_or((0, 0));
        let within = match arrangement(old, name, size).zip(arrangement(new, name, new_size)) {
            Some((was, is)) if was != is && old.0.kind(name).is_none() => by_meaning(&was, &is),
            _ => by_position(size, new_size),
        };
        match old.0.kind(name) {
            // A list with another limit has lost nothing.
            Some(_) if is_same && new_size > 0 => changes.note(&label(name), &[Some(0)], 1),
            _ => changes.note(&label(name), &within, new_size),
        }
        targets.extend(within.iter().map(|at| Some(start + (*at)?)));
    }
    unmatched.iter().for_each(|(name, (_, size))| changes.note(&label(name), &[], *size));
    targets
}

pub fn actions((old, were): Acted, (new, are): Acted, changes: &mut Changes) -> Targets {
    let is_same = |a: &ActionPart, b: &ActionPart| {
        a.name == b.name && discriminant(&a.kind) == discriminant(&b.kind)
    };
    let label = |part: &ActionPart| format!("action {:?}", part.name);
    let mut targets = Vec::new();
    for part in old.parts() {
        let columns =
            new.parts().iter().find(|it| is_same(it, part)).map_or(0..0, |it| it.columns.clone());
        let (key, size) = (Arrangement::action_key(&part.name), part.kind.size());
        let within = match (were.get(&key), are.get(&key)) {
            (Some(was), Some(is)) if (was.size(), is.size()) == (size, columns.len()) => {
                by_meaning(was, is)
            }
            _ => by_position(size, columns.len()),
        };
        changes.note(&label(part), &within, columns.len());
        targets.extend(within.iter().map(|at| Some(columns.start + (*at)?)));
    }
    for part in new.parts().iter().filter(|part| !old.parts().iter().any(|it| is_same(it, part))) {
        changes.note(&label(part), &[], part.kind.size());
    }
    targets
}

/// Values are taken to have been added or removed at the end.
fn by_position(old: usize, new: usize) -> Targets {
    (0..old).map(|at| (at < new).then_some(at)).collect()
}

/// Each ray, cell or slot goes to the nearest new one, and each channel to its namesake.
fn by_meaning(old: &Arrangement, new: &Arrangement) -> Targets {
    let nearest = |place: [f32; 3], except: Option<usize>| {
        let distance =
            |other: &[f32; 3]| (0..3).map(|at| (place[at] - other[at]).powi(2)).sum::<f32>().sqrt();
        let others =
            new.places.iter().map(distance).enumerate().filter(|(at, _)| Some(*at) != except);
        others.min_by(|a, b| a.1.total_cmp(&b.1))
    };
    let successor = |place| {
        let (at, distance) = nearest(place, None)?;
        let gap = nearest(new.places[at], Some(at)).map_or(0.0, |(_, gap)| gap);
        (distance <= REACH * gap + f32::EPSILON).then_some(at)
    };
    let namesakes: Targets =
        old.channels.iter().map(|name| new.channels.iter().position(|it| it == name)).collect();
    let of_place = |place: Option<usize>| {
        namesakes.iter().map(move |channel| Some(place? * new.channels.len() + (*channel)?))
    };
    old.places.iter().flat_map(|&place| of_place(successor(place))).collect()
}
