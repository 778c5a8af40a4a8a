use crate::desktop::Desktop;
use knack_tests::{Launch, Sandbox, from_script, root};

#[test]
fn training_with_no_window_sees_things_cross_the_screen_when_a_window_does() {
    let sandbox = Sandbox::default();
    let desktop = Desktop::bare(&sandbox);
    let mut game = sandbox.command(from_script("GODOT"));
    game.env("DISPLAY", &desktop.display).arg("--path").arg(root().join("tests/project"));
    let options = "--rendering-driver opengl3 --audio-driver Dummy --disable-vsync --fixed-fps 60";
    let in_window = game.args(options.split(' ')).arg("res://scenes/on_screen.tscn").finish();
    let seen = in_window.lines_after("seen: ");
    let count = |word| seen.iter().filter(|line| line.contains(word)).count();
    assert!(
        count("enters") == 4 && count("exits") == 4 && count("awake") > 3,
        "{}",
        in_window.output
    );
    assert_eq!(sandbox.knack("on_screen", "train").succeed().lines_after("seen: "), seen);
}
