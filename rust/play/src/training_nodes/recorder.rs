//! `TrajectoryRecorder` as scripts and the inspector see it.

use crate::attached::Link;
use crate::rl_agent::RLAgent;
use godot::prelude::*;

const DEFAULT_LIBRARY: &str = "res://knack_library";
const MAX_MEGABYTES: f64 = 256.0;
const STEPS_BETWEEN_CLIPS: i64 = 2000;

/// Records an agent's play as clips that a person can compare.
///
/// Add it under an `RLAgent`. It records under a policy, in training or under a person's control,
/// with a window or without. A clip holds every transition and what a person would have seen. Many
/// recorders, and many sittings, can add to one library.
///
/// The `record` command needs no recorder. Add one to choose the arena or the clip's length, or to
/// record while the game is played.
#[derive(GodotClass)]
#[class(init, base = Node)]
pub struct TrajectoryRecorder {
    /// The agent to record. If empty, the nearest one in the tree.
    #[export]
    #[var(get, set)]
    agent: PhantomVar<Option<Gd<RLAgent>>>,

    /// The node whose children are all that a clip shows. If empty, the whole scene, or this
    /// agent's copy where the scene has many.
    #[export]
    arena: Link,

    /// The folder of clips and labels. In an exported game `res://` is the executable's folder.
    #[export(dir)]
    #[init(val = DEFAULT_LIBRARY.into())]
    library: GString,

    /// Whether clips are being cut. Commands that need clips record regardless.
    #[export]
    #[init(val = true)]
    recording: bool,

    /// Decisions in each clip. 0 makes it two seconds, or 8 decisions if they come on request.
    #[export(range = (0.0, 10000.0))]
    clip_steps: i64,

    /// In training, the run's steps from one clip to the next, over all recorders of this
    /// library and behavior.
    #[export(range = (0.0, 100000.0, or_greater))]
    #[init(val = STEPS_BETWEEN_CLIPS)]
    steps_between_clips: i64,

    /// Past this size, the oldest unlabelled clips of this behavior are removed. A labelled clip
    /// never is.
    #[export(range = (1.0, 10000.0, or_greater))]
    #[init(val = MAX_MEGABYTES)]
    max_megabytes: f64,

    /// More properties to record and replay, each as `Path/From/Arena:property`.
    #[export]
    tracked_properties: PackedStringArray,

    /// A scene to replay on in place of the arena's own visuals, for what cannot be captured, such
    /// as `_draw()` and particles. Its file must be named `NAME.replay.tscn`, and its nodes are
    /// matched by their paths.
    #[export]
    replay_scene: Option<Gd<PackedScene>>,

    /// Behind `agent`, whose type limits what the inspector offers.
    linked_agent: Link,
    base: Base<Node>,
}

#[godot_api]
impl TrajectoryRecorder {
    /// Emitted when a clip is on disk. `KnackLibrary.load_clip()` takes the id.
    #[signal]
    fn clip_saved(id: GString);

    #[func]
    pub fn get_agent(&self) -> Option<Gd<RLAgent>> {
        self.linked_agent.node()?.try_cast().ok()
    }

    #[func]
    fn set_agent(&mut self, agent: Option<Gd<RLAgent>>) {
        self.linked_agent = Link::to(agent.map(Gd::upcast));
    }
}

impl TrajectoryRecorder {
    pub fn names_its_agent(&self) -> bool {
        self.linked_agent.0.is_some()
    }

    pub fn is_recording(&self) -> bool {
        self.recording
    }

    fn config(&self) -> RecorderConfig {
        RecorderConfig {
            arena: self.arena.node(),
            library: self.library.clone(),
            clip_steps: self.clip_steps,
            steps_between_clips: self.steps_between_clips.max(0) as u64,
            max_megabytes: self.max_megabytes,
            tracked_properties: self.tracked_properties.clone(),
            replay_scene: self.replay_scene.clone(),
        }
    }
}

/// A recorder's properties as a clip begins.
#[derive(PartialEq)]
pub struct RecorderConfig {
    pub arena: Option<Gd<Node>>,
    pub library: GString,
    pub clip_steps: i64,
    pub steps_between_clips: u64,
    pub max_megabytes: f64,
    pub tracked_properties: PackedStringArray,
    pub replay_scene: Option<Gd<PackedScene>>,
}

impl RecorderConfig {
    /// With no recorder, the defaults.
    pub fn of(recorder: Option<InstanceId>) -> Self {
        let node = recorder.and_then(|id| Gd::<TrajectoryRecorder>::try_from_instance_id(id).ok());
        node.map(|node| node.bind().config()).unwrap_or_default()
    }
}

impl Default for RecorderConfig {
    fn default() -> Self {
        Self {
            arena: None,
            library: DEFAULT_LIBRARY.into(),
            clip_steps: 0,
            steps_between_clips: STEPS_BETWEEN_CLIPS as u64,
            max_megabytes: MAX_MEGABYTES,
            tracked_properties: PackedStringArray::new(),
            replay_scene: None,
        }
    }
}
