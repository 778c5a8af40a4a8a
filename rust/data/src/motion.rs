//! What a character is seen to do: where its body and the body's parts are at each decision.

/// The name of the body itself, whose pose is in its parent. Other parts have their path from the
/// body as a name, and a pose in the body's frame.
pub const BODY: &str = ".";
/// x, y (up) and z, and then the yaw, pitch and roll in radians. A 2D node has a yaw of a quarter
/// turn to the side that it faces, and its rotation as the pitch.
pub const POSE_SIZE: usize = 6;
pub const MAX_PARTS: usize = 24;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Motion {
    pub parts: Vec<String>,
    /// A row for each observation, with a pose for each part.
    pub poses: Vec<f32>,
}

impl Motion {
    pub fn row(&self, step: usize) -> &[f32] {
        let width = POSE_SIZE * self.parts.len();
        &self.poses[step * width..][..width]
    }
}
