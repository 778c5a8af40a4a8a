//! `KnackLibrary`: clips and labels for scripts and the viewer.

use anyhow::{Context, Result};
use godot::prelude::*;
use knack_data::clip::Id;
use knack_data::labels::{Judge, Label, Statistics, exchange, user_name};
use knack_data::library::{Library, PairPicker};
use knack_infer::random::generator;
use knack_play::options::Options;
use knack_play::paths;
use knack_play::training_nodes::KnackClip;
use knack_taste::guesses::{Guess, Struck};
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

const CACHED_STAGES: usize = 4;

/// A folder of clips and their labels.
///
/// `TrajectoryRecorder` fills it, and `PreferenceViewer` labels it through this class. Several
/// people and processes may use one folder at once.
#[derive(GodotClass)]
#[class(tool, no_init, base = RefCounted)]
pub struct KnackLibrary {
    /// Who is labelling; at first the system's user name. It is stored with each label.
    #[var]
    person: GString,

    library: Library,
    picker: PairPicker,
    /// This sitting's labels, for undo.
    added: Vec<Label>,
    stages: VecDeque<(Id, Arc<Vec<u8>>)>,
}

#[godot_api]
impl KnackLibrary {
    /// Opens the library at `path`. A folder that does not exist is an empty library. In an
    /// exported game `res://` is the executable's folder.
    #[func]
    fn open(path: GString) -> Gd<Self> {
        Gd::from_object(Self {
            person: GString::from(&user_name()),
            library: Library::open(paths::library(&path.to_string())),
            picker: PairPicker::new(generator(rand::random(), "pairs")),
            added: Vec::new(),
            stages: VecDeque::new(),
        })
    }

    /// The library's absolute path.
    #[func]
    fn get_folder(&self) -> GString {
        paths::for_script(self.library.folder.path())
    }

    /// Takes in clips and labels from other processes, and returns whether there were any.
    #[func]
    fn refresh(&mut self) -> bool {
        self.library.refresh()
    }

    /// What could not be read or used, each with its cause.
    #[func]
    fn get_problems(&self) -> PackedStringArray {
        self.library.problems().iter().map(GString::from).collect()
    }

    /// How many clips there are to look at.
    #[func]
    fn get_clip_count(&self) -> i64 {
        self.library.clips().filter(|(_, info)| !info.is_remainder).count() as i64
    }

    /// Up to `count` clips, newest first, after the first `offset`. Each has `id`, `behavior`,
    /// `source` ("manual", "policy" or "training"), `seconds`, `steps`, `recorded_at` (Unix time)
    /// and `labels`.
    #[func]
    fn get_clips(&self, offset: i64, count: i64) -> Array<VarDictionary> {
        let mut labels = HashMap::<Id, i64>::new();
        for id in self.library.labels().iter().flat_map(|label| [label.a, label.b]) {
            *labels.entry(id).or_default() += 1;
        }
        let clips = self.library.clips().rev().filter(|(_, info)| !info.is_remainder);
        let page = clips.skip(offset.max(0) as usize).take(count.max(0) as usize);
        page.map(|(id, info)| {
            vdict! {
                "id" => id.to_string().as_str(),
                "behavior" => info.behavior.name.as_str(),
                "source" => info.source.name(),
                "seconds" => f64::from(info.seconds),
                "steps" => info.steps as i64,
                "recorded_at" => (info.recorded_at / 1_000_000) as i64,
                "labels" => labels.get(&id).copied().unwrap_or(0),
            }
        })
        .collect()
    }

    /// Never null: ask the clip for `get_problem()`.
    #[func]
    fn load_clip(&mut self, id: GString) -> Gd<KnackClip> {
        let clip = Id::parse(&id.to_string()).and_then(|id| self.library.load(id));
        let stage = clip
            .as_ref()
            .ok()
            .and_then(|clip| clip.info.stage)
            .context("it was recorded without pictures");
        KnackClip::new(id.to_string(), clip, stage.and_then(|stage| self.stage(stage)))
    }

    /// The ids of two clips that `person` has not compared, on random sides, or nothing. Pairs
    /// that a run is waiting for come first, and one in eight is one that others get too.
    #[func]
    fn next_pair(&mut self) -> PackedStringArray {
        let pair = self.picker.next(&self.library, &self.person_name());
        pair.map(pair_ids).unwrap_or_default()
    }

    /// The pairs that a run is waiting for and nobody has answered. Show them on random sides.
    #[func]
    fn get_requested_pairs(&self) -> Array<PackedStringArray> {
        self.library.requested_pairs().into_iter().map(pair_ids).collect()
    }

    /// Stores `choice`: "a", "b", "tie", "both_bad" or "skip", or "wrong" with the same clip twice.
    /// `details` may have `question`, `reason`, `seconds`, and the `moment` in the clips that decided
    /// it, in seconds. The label is on disk when this returns it. If it could not be stored, the result
    /// has only `error`.
    #[func]
    fn add_label(
        &mut self,
        a: GString,
        b: GString,
        choice: GString,
        #[opt(default = Options::none())] details: Options,
    ) -> VarDictionary {
        let text =
            |name: &str| details.0.get(name).map(|value| value.to_string()).unwrap_or_default();
        let mut attempt = || {
            let (a, b) = (Id::parse(&a.to_string())?, Id::parse(&b.to_string())?);
            let label = Label {
                question: text("question"),
                reason: text("reason"),
                seconds: text("seconds").parse().unwrap_or(0.0),
                moment: text("moment").parse().ok(),
                ..Label::answering(a, b, &choice.to_string(), &self.person_name())?
            };
            self.library.add_label(label.clone())?;
            self.added.push(label.clone());
            Ok(label_info(&label))
        };
        or_error(attempt())
    }

    /// Whether `undo()` has a label to take back.
    #[func]
    fn can_undo(&self) -> bool {
        !self.added.is_empty()
    }

    /// Takes back the last label added through this object, and returns it; or nothing, or `error`.
    #[func]
    fn undo(&mut self) -> VarDictionary {
        let Some(label) = self.added.last().cloned() else { return VarDictionary::new() };
        or_error(self.library.undo(&label).map(|()| {
            self.added.pop();
            label_info(&label)
        }))
    }

    /// The labels that stand, oldest first. Each has `id`, `a`, `b`, `choice`, `person`, `judge`
    /// ("person", "script" or "model"), `time`, `question`, `reason` and `both_bad`, and
    /// may have a `moment`.
    #[func]
    fn get_labels(&self) -> Array<VarDictionary> {
        self.library.labels().iter().map(label_info).collect()
    }

    /// The question of the newest label that has one.
    #[func]
    fn get_question(&self) -> GString {
        let mut questions = self.library.labels().iter().rev().map(|label| &label.question);
        questions.find(|question| !question.is_empty()).map(GString::from).unwrap_or_default()
    }

    /// `labels`, and of those `own_labels`, `script_labels` and `model_labels`; `pairs_per_hour`
    /// and `people`; `agreement` from 0 to 1 over the `shared_pairs` that several people answered;
    /// `judge_agreement` of scripts and models with people over `judge_pairs`; and `requested`,
    /// the pairs that a run is waiting for.
    #[func]
    fn get_statistics(&self) -> VarDictionary {
        let statistics = Statistics::of(self.library.labels(), &self.person_name());
        let by = |judge| self.library.labels().iter().filter(|label| label.judge == judge).count();
        vdict! {
            "labels" => statistics.labels as i64,
            "own_labels" => statistics.own_labels as i64,
            "script_labels" => by(Judge::Script) as i64,
            "model_labels" => by(Judge::Model) as i64,
            "pairs_per_hour" => statistics.pairs_per_hour,
            "people" => statistics.people as i64,
            "shared_pairs" => statistics.among_people.pairs as i64,
            "agreement" => statistics.among_people.share(),
            "judge_pairs" => statistics.of_judges.pairs as i64,
            "judge_agreement" => statistics.of_judges.share(),
            "requested" => self.library.requested_pairs().len() as i64,
        }
    }

    /// Strikes out a guess about the taste, so that no reward model uses it. `token` is that
    /// of one of the `guesses` that `tune` or `probe` reports. Returns an empty string, or the error.
    #[func]
    fn strike_guess(&self, token: GString) -> GString {
        let guess =
            serde_json::from_str::<Guess>(&token.to_string()).context("that is not a guess");
        problem_of(
            guess.and_then(|guess| {
                Struck::change(&self.library.folder, |struck| struck.push(guess))
            }),
        )
    }

    /// Brings back the guess that was struck out with these words. Returns an empty string, or the error.
    #[func]
    fn restore_guess(&self, words: GString) -> GString {
        problem_of(Struck::change(&self.library.folder, |struck| {
            struck.retain(|it| words != it.words.as_str())
        }))
    }

    /// The words of each guess about `behavior` that is struck out.
    #[func]
    fn get_struck_guesses(&self, behavior: GString) -> PackedStringArray {
        let struck = Struck::read(&self.library.folder).unwrap_or_default().guesses;
        struck
            .iter()
            .filter(|it| behavior == it.behavior.as_str())
            .map(|it| GString::from(&it.words))
            .collect()
    }

    /// Adds the labels in a CSV, JSON Lines or JSON file, all or none. Returns how many were
    /// `added` and how many `known` already, or `error`.
    #[func]
    fn import_labels(&mut self, path: GString) -> VarDictionary {
        let path = path.to_string();
        let mut attempt = || {
            let labels = exchange::parse(&paths::read(&path, exchange::MAX_FILE_BYTES)?)
                .with_context(|| path.clone())?;
            let (count, added) = (labels.len(), self.library.import(labels)?);
            Ok(vdict! { "added" => added as i64, "known" => (count - added) as i64 })
        };
        or_error(attempt())
    }

    /// Writes the labels to a `.csv` or `.jsonl` file. Returns an empty string, or the error.
    #[func]
    fn export_labels(&mut self, path: GString) -> GString {
        self.library.refresh();
        problem_of(exchange::export(self.library.labels(), &paths::from_caller(&path.to_string())))
    }
}

impl KnackLibrary {
    fn person_name(&self) -> String {
        Some(self.person.to_string().trim())
            .filter(|name| !name.is_empty())
            .unwrap_or("designer")
            .to_owned()
    }

    fn stage(&mut self, id: Id) -> Result<Arc<Vec<u8>>> {
        if let Some((_, stage)) = self.stages.iter().find(|(known, _)| *known == id) {
            return Ok(stage.clone());
        }
        let stage = Arc::new(self.library.folder.read_stage(id)?);
        self.stages.truncate(CACHED_STAGES - 1);
        self.stages.push_front((id, stage.clone()));
        Ok(stage)
    }
}

fn pair_ids(pair: (Id, Id)) -> PackedStringArray {
    <[Id; 2]>::from(pair).iter().map(|id| GString::from(&id.to_string())).collect()
}

fn label_info(label: &Label) -> VarDictionary {
    let mut info = vdict! {
        "id" => label.id.to_string().as_str(),
        "a" => label.a.to_string().as_str(),
        "b" => label.b.to_string().as_str(),
        "choice" => label.choice.name(),
        "person" => label.person.as_str(),
        "judge" => label.judge.name(),
        "time" => label.time as i64,
        "question" => label.question.as_str(),
        "reason" => label.reason.as_str(),
        "both_bad" => label.both_bad,
    };
    label.moment.into_iter().for_each(|moment| info.set("moment", moment));
    info
}

/// The error in words, or an empty string.
pub fn problem_of(result: Result<()>) -> GString {
    result.err().map(|error| GString::from(&format!("{error:#}"))).unwrap_or_default()
}

fn or_error(result: Result<VarDictionary>) -> VarDictionary {
    result.unwrap_or_else(|error| vdict! { "error" => format!("{error:#}").as_str() })
}
