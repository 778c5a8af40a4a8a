//! A virtual screen with a window manager, a mouse and a keyboard.

use knack_tests::{Launch, Running, Sandbox, root};
use std::collections::HashSet;
use std::process::Command;

/// x, y, width and height on the screen.
pub type Area = [i64; 4];

pub struct Desktop {
    pub display: String,
    _window_manager: Option<Running>,
    screen: Option<Running>,
}

impl Desktop {
    /// With no window manager, a window keeps the size that it asks for.
    pub fn bare(sandbox: &Sandbox) -> Self {
        // With -displayfd, Xvfb takes a free display and prints its number once it is ready.
        let options = "-displayfd 1 -nolisten tcp -noreset -screen 0 1280x720x24";
        let mut screen = sandbox.command("Xvfb").args(options.split(' ')).start();
        let number = |screen: &Running| screen.output().lines().find_map(|l| l.parse::<u32>().ok());
        screen.wait_until("a display", |screen| number(screen).is_some());
        let display = format!(":{}", number(&screen).unwrap());
        Self { display, _window_manager: None, screen: Some(screen) }
    }

    pub fn start(sandbox: &Sandbox) -> Self {
        let mut desktop = Self::bare(sandbox);
        let mut window_manager = sandbox
            .command("openbox")
            .env("DISPLAY", &desktop.display)
            .args(["--sm-disable", "--startup", "echo managing", "--config-file"])
            .arg(root().join("tests/editor/openbox.xml"))
            .start();
        window_manager.wait_until("openbox", |manager| manager.output().contains("managing"));
        desktop._window_manager = Some(window_manager);
        desktop
    }

    pub fn xdotool(&self, arguments: &[&str]) {
        self.run("xdotool", arguments);
    }

    pub fn picture(&self, [x, y, width, height]: Area) -> Picture {
        let crop = format!("{width}x{height}+{x}+{y}");
        let options = ["-silent", "-window", "root", "-crop", &crop, "-depth", "8", "rgb:-"];
        Picture(self.run("import", &options))
    }

    /// Gives the file's path.
    pub fn save_screen(&self) -> &'static str {
        let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/editor-failure.png");
        self.run("import", &["-silent", "-window", "root", path]);
        path
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Vec<u8> {
        let mut command = Command::new("timeout");
        command.args(["60", program]).args(arguments).env("DISPLAY", &self.display);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }
}

impl Drop for Desktop {
    fn drop(&mut self) {
        if let Some(screen) = self.screen.take().filter(|_| !std::thread::panicking()) {
            // Ended this way, Xvfb removes its socket.
            screen.signal("TERM");
            screen.finish();
        }
    }
}

/// Red, green and blue bytes.
pub struct Picture(Vec<u8>);

impl Picture {
    /// An empty view has one color, and one with a message a few dozen greys.
    pub fn shows_a_scene(&self) -> bool {
        let is_colorful =
            |pixel: &&[u8]| pixel.iter().max().unwrap() - pixel.iter().min().unwrap() > 24;
        self.0.chunks(3).filter(is_colorful).collect::<HashSet<_>>().len() >= 8
    }

    pub fn differs_from(&self, other: &Self) -> bool {
        let differs = |(ours, theirs): &(&[u8], &[u8])| {
            ours.iter().zip(*theirs).any(|(ours, theirs)| ours.abs_diff(*theirs) > 16)
        };
        self.0.chunks(3).zip(other.0.chunks(3)).filter(differs).count() >= 40
    }
}
