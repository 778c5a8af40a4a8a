//! A judge's rule as the reward itself, for a taste that can be written down.

use crate::clips::Tape;
use crate::judge::JudgeScript;
use crate::modes::Training;
use anyhow::Result;
use knack_data::clip::Clip;
use knack_data::motion::{Motion, POSE_SIZE};
use knack_infer::policy::Behavior;
use knack_play::session::Session;
use knack_taste::formula::RULE_PART;
use std::collections::BTreeMap;

pub struct RuleReward {
    pub judge: JudgeScript,
    /// How far the rule may look back.
    clip_steps: usize,
    /// By agent, with the length of its episode at the last look.
    tapes: BTreeMap<u64, (Tape, u64)>,
}

impl RuleReward {
    pub fn new(judge: JudgeScript, clip_steps: usize) -> Self {
        Self { judge, clip_steps, tapes: BTreeMap::new() }
    }

    /// Call after each step. A mode may call no script, so each score is paid one decision late.
    pub fn score_latest_steps(&mut self, session: &Session, behavior: &Behavior) -> Result<()> {
        for agent in session.roster.agents() {
            let (length, learns) =
                agent.view(|it| (it.length, it.assignment.is_some_and(|it| it.learner.is_some())));
            match self.tapes.get_mut(&agent.id) {
                _ if !learns => drop(self.tapes.remove(&agent.id)),
                Some((_, seen)) if *seen == length => {}
                Some((tape, seen)) if *seen + 1 == length => {
                    *seen = length;
                    tape.note_decision(&agent);
                    tape.builder.keep_last(self.clip_steps);
                    let score = self.judge.last_score(tape.clone().finish(behavior))?;
                    Training::change(session, |it| {
                        it.poses.rule_scores.extend(score.map(|score| (agent.id, score)))
                    });
                }
                _ => drop(self.tapes.insert(agent.id, (Tape::begin(&agent), length))),
            }
        }
        Ok(())
    }

    /// Puts the rule's scores where [`knack_taste::model::Taste::of_rule`] reads them.
    pub fn annotate(&self, episode: &mut Clip) -> Result<()> {
        let scores = self.judge.episode_scores(episode, self.clip_steps)?;
        let mut poses = vec![0.0; POSE_SIZE * (scores.len() + 1)];
        poses.iter_mut().step_by(POSE_SIZE).skip(1).zip(scores).for_each(|(x, score)| *x = score);
        episode.motion = Motion { parts: vec![RULE_PART.into()], poses };
        Ok(())
    }
}
