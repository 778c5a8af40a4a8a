//! `KnackJudge`: a script or a model that answers in place of a person.

use super::KnackClip;
use godot::prelude::*;

/// Compares clips in place of a person.
///
/// Extend it with a script, and pass that to `tune`, `label` or `compare` as `--judge`. Write either
/// `_score_step()`, for a rule, or `_compare()`, for anything else, such as asking a model:
///
/// ```gdscript
/// extends KnackJudge
///
/// func _score_step(clip: KnackClip, step: int) -> float:
///     return -absf(clip.get_action(step).move[1])
/// ```
///
/// Its labels are marked as a script's or a model's, and where people have answered the same pairs
/// the panel shows how well it agrees with them.
#[derive(GodotClass)]
#[class(init, base = Node)]
pub struct KnackJudge {
    /// Set this if a model gives the verdicts, so that its labels say so.
    #[var]
    pub verdicts_come_from_model: bool,

    /// The two clips, the choice and the reason.
    pub verdicts: Vec<[String; 4]>,
    base: Base<Node>,
}

// The hooks are declared for the editor's help and completion, and called by name.
#[allow(dead_code)]
#[godot_api]
impl KnackJudge {
    /// Returns how good one step is. The clip with the higher mean wins, with the failings that
    /// `--temper` adds.
    #[func(virtual, gd_self)]
    fn score_step(_this: Gd<Self>, clip: Gd<KnackClip>, step: i64) -> f64 {
        drop((clip, step));
        0.0
    }

    /// Asked once for each pair. Call `give_verdict()` at once or later; `await` is fine.
    #[func(virtual, gd_self)]
    fn compare(_this: Gd<Self>, a: Gd<KnackClip>, b: Gd<KnackClip>) {
        drop((a, b));
    }

    /// Answers a pair with "a", "b", "tie", "both_bad" or "skip", and why.
    #[func]
    fn give_verdict(
        &mut self,
        a: Gd<KnackClip>,
        b: Gd<KnackClip>,
        choice: GString,
        #[opt(default = "")] reason: GString,
    ) {
        self.verdicts.push([
            a.bind().id().into(),
            b.bind().id().into(),
            choice.to_string(),
            reason.to_string(),
        ]);
    }
}
