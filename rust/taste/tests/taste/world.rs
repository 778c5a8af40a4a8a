//! A dot whose one action sets its pace, in clips of many manners, and a library to label them in.

use knack_data::clip::{Clip, ClipInfo, Ending, Id, Source};
use knack_data::labels::{Choice, Label};
use knack_data::library::{ClipStore, Library, LibraryFolder, Recording};
use knack_data::motion::{BODY, Motion};
use knack_data::settings::Settings;
use knack_infer::policy::Behavior;
use knack_infer::random::{Rng, generator, normal};
use knack_infer::space::{ActionKind, ActionSpace, ObservationSpace, Spaces};
use knack_taste::study::Study;
use rand::RngExt;
use tempfile::TempDir;

pub const STEPS: usize = 30;

pub fn behavior(has_new_sensor: bool) -> Behavior {
    let parts = [("weather", 2), ("zone", 1)].into_iter().take(1 + usize::from(has_new_sensor));
    let spaces = Spaces {
        observation: ObservationSpace::new(parts).unwrap(),
        action: ActionSpace::new([("pace", ActionKind::Continuous(1))]).unwrap(),
    };
    Behavior { name: "dot".into(), spaces, decision_period: 4, tick_rate: 60 }
}

/// It observes only the weather of its situation. Its height follows no action, and is only seen.
pub fn clip(behavior: &Behavior, situation: u64, rng: &mut Rng) -> Clip {
    let (level, swing) = (rng.random_range(-0.7..0.7), rng.random_range(0.0..0.6));
    let (period, height) = (rng.random_range(6.0..40.0), rng.random_range(0.0..3.0));
    let pace = |step: usize| level + swing * (std::f32::consts::TAU * step as f32 / period).sin();
    let mut weather = generator(situation, "weather");
    let info = ClipInfo {
        behavior: behavior.clone(),
        steps: STEPS,
        seconds: 2.0,
        episode: Id::of(&situation.to_le_bytes()),
        first_step: 0,
        ending: Ending::Continues,
        source: Source::Policy,
        policy_steps: 0,
        has_actions: true,
        is_remainder: false,
        recorded_at: knack_data::labels::microseconds(),
        channels: Vec::new(),
        stage: None,
    };
    let values = (STEPS + 1) * behavior.spaces.observation.size();
    Clip {
        info,
        observations: (0..values).map(|_| normal(&mut weather)).collect(),
        actions: (0..=STEPS).map(pace).collect(),
        masks: Vec::new(),
        rewards: Vec::new(),
        tracks: Vec::new(),
        motion: Motion {
            parts: vec![BODY.into()],
            poses: [0.0, height, 0.0, 0.0, 0.0, 0.0].repeat(STEPS + 1),
        },
    }
}

pub struct World {
    _folder: TempDir,
    pub library: Library,
    pub behavior: Behavior,
    pub rng: Rng,
    seed: u64,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let library = Library::open(LibraryFolder::new(folder.path()));
        let mut world = Self {
            _folder: folder,
            library,
            behavior: behavior(false),
            rng: generator(seed, "world"),
            seed,
        };
        world.record();
        world
    }

    pub fn record(&mut self) {
        let clips = (0..160).map(|index| clip(&self.behavior, index / 8, &mut self.rng)).collect();
        self.add(clips);
    }

    pub fn add(&mut self, clips: Vec<Clip>) -> Vec<Id> {
        let mut store = ClipStore::open(self.library.folder.clone()).unwrap();
        let add =
            |clip| store.add(Recording { clip, stage: None, budget_bytes: u64::MAX }).unwrap();
        let ids = clips.into_iter().map(add).collect();
        self.library.refresh();
        ids
    }

    pub fn study(&self) -> Study {
        Study::of_library(&self.library, self.behavior.clone(), self.seed).unwrap()
    }

    /// Scripted labels for the pairs that the study asks about, this share of them wrong.
    pub fn teach(&mut self, score: impl Fn(&Clip) -> f32, mistakes: f64) -> Study {
        let (mut study, settings) = (self.study(), Settings::default());
        while self.library.labels().len() < settings.labels {
            for (a, b) in study.next_pairs(self.library.labels(), &[], 2, &settings) {
                let [of_a, of_b] = [a, b].map(|id| self.library.folder.read_clip(id).unwrap());
                assert!(of_a.info.shares_situation_with(&of_b.info));
                let a_wins = (score(&of_a) > score(&of_b)) != self.rng.random_bool(mistakes);
                let choice = if a_wins { Choice::A } else { Choice::B };
                self.library.add_label(Label::new(a, b, choice, "script")).unwrap();
            }
            study.read_library(&self.library).unwrap();
            study.weigh();
        }
        study
    }
}
