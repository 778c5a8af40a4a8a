//! Finds the pose between two frames, and tells a teleport from a move.

use godot::prelude::*;

/// A step this many times as long as those before and after it is a teleport.
const TELEPORT_RATIO: f32 = 3.0;

/// A time in a clip: a frame, and the share of the way to the next.
#[derive(Clone, Copy, Default)]
pub struct FrameTime {
    pub frame: usize,
    pub share: f32,
}

impl FrameTime {
    pub fn at(seconds: f32, times: &[f32]) -> Self {
        // A time that was meant to be a frame's must not fall just short of it.
        let frame = times.partition_point(|&time| time <= seconds + 1e-5).saturating_sub(1);
        let share = match times[frame..] {
            [now, next, ..] => ((seconds - now) / (next - now)).clamp(0.0, 1.0),
            _ => 0.0,
        };
        Self { frame, share }
    }
}

/// Whether the step from `frame` to the next is a teleport. `pose_at` clamps its frame.
pub fn is_teleport(frame: usize, pose_at: impl Fn(usize) -> Transform3D) -> bool {
    let poses = [frame.saturating_sub(1), frame, frame + 1, frame + 2].map(pose_at);
    let stands_out = |step: &dyn Fn(Transform3D, Transform3D) -> f32, least: f32| {
        let [before, now, after] = [0, 1, 2].map(|index| step(poses[index], poses[index + 1]));
        now > TELEPORT_RATIO * before.max(after) + least
    };
    let turn = |from: Transform3D, to: Transform3D| {
        (0..3).map(|row| from.basis.rows[row].distance_to(to.basis.rows[row])).sum()
    };
    stands_out(&|from, to| from.origin.distance_to(to.origin), 1e-3) || stands_out(&turn, 0.5)
}

pub fn pose_at(time: FrameTime, pose_at: impl Fn(usize) -> Transform3D) -> Transform3D {
    let (from, to) = (pose_at(time.frame), pose_at(time.frame + 1));
    if time.share == 0.0 || from == to || is_teleport(time.frame, pose_at) {
        return from;
    }
    // A sprite that is mirrored to face the other way does not pass through being flat.
    let is_mirrored = from.basis.determinant() * to.basis.determinant() < 0.0;
    let basis = if is_mirrored { from.basis } else { blend(from.basis, to.basis, time.share) };
    Transform3D::new(basis, from.origin.lerp(to.origin, time.share))
}

/// Axis by axis, which unlike a quaternion also works with skew and a scale of zero.
fn blend(from: Basis, to: Basis, share: f32) -> Basis {
    let (from_axes, to_axes) = (from.to_cols(), to.to_cols());
    let is_half_turn = (0..3).any(|axis| from_axes[axis].dot(to_axes[axis]) < 0.0);
    if is_half_turn {
        return from;
    }
    let [a, b, c] = [0, 1, 2].map(|axis| {
        let (from, to) = (from_axes[axis], to_axes[axis]);
        from.lerp(to, share).normalized_or_zero() * from.length().lerp(to.length(), share)
    });
    Basis::from_cols(a, b, c)
}

/// The pose at each frame of a path, for `pose_at` and `is_teleport`. The path is not empty.
pub fn along(path: &[Vector3]) -> impl Fn(usize) -> Transform3D {
    |frame| Transform3D::new(Basis::IDENTITY, path[frame.min(path.len() - 1)])
}
