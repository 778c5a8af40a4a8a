//! The last learner that was seen to keep the task. Going back to it is quicker than winning a task back.

use crate::learner::Learner;
use crate::reward_source::Standing;

#[derive(Clone, Default)]
pub struct Fallback {
    sound: Option<Box<dyn Learner>>,
    /// As it was at the last standing. The next one tells how it played.
    unproven: Option<Box<dyn Learner>>,
}

impl Fallback {
    pub fn follow(&mut self, standing: Standing, learner: &mut Box<dyn Learner>) {
        match standing {
            Standing::Sound => self.sound = self.unproven.take().or(Some(learner.clone())),
            Standing::Doubtful => {}
            Standing::Lost => self.sound.iter().for_each(|sound| learner.clone_from(sound)),
        }
        self.unproven = Some(learner.clone());
    }
}
