//! Runs Godot for a test: with a time limit, and failing on any engine error that is not expected.

pub mod export;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// For each wait, and not for a process: an editor or a screen lives through many.
const TIME_LIMIT: Duration = Duration::from_secs(240);
const POLL: Duration = Duration::from_millis(10);
const TROUBLE: [&str; 6] = ["ERROR:", "WARNING:", "Knack: error:", "leaked", "panic", "crash"];

const HARMLESS: [&str; 4] = [
    // Software OpenGL says this as a window opens.
    "V-Sync mode",
    // Jolt says this when its worker threads get no turn on a busy machine, and then waits for them.
    "exceeded the maximum number of jobs",
    // Debian's release template says these about each child of a container that is freed.
    "Signal: 'size_flags_changed', callable: ''",
    "Signal: 'visibility_changed', callable: ''",
];

pub fn root() -> PathBuf {
    PathBuf::from(from_script("KNACK_ROOT"))
}

pub fn from_script(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set; run scripts/test"))
}

/// For what no one process brings about; otherwise see [`Running::wait_until`].
#[track_caller]
pub fn wait_until(what: &str, mut has_happened: impl FnMut() -> bool) {
    let started = Instant::now();
    while !has_happened() {
        assert!(started.elapsed() < TIME_LIMIT, "gave up waiting for {what}");
        std::thread::sleep(POLL);
    }
}

/// A folder to work in. It is also `user://`, and its name is an awkward one.
pub struct Sandbox(TempDir);

impl Default for Sandbox {
    fn default() -> Self {
        Self(tempfile::Builder::new().prefix("knack tëst ").tempdir().unwrap())
    }
}

impl Sandbox {
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn json_lines(&self, name: &str) -> Vec<serde_json::Value> {
        let text = String::from_utf8(self.read(name)).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Follows links.
    pub fn copy_in(&self, source: &Path, name: &str) {
        if !source.is_dir() {
            fs::copy(source, self.path(name)).unwrap();
            return;
        }
        fs::create_dir_all(self.path(name)).unwrap();
        for entry in fs::read_dir(source).unwrap().map(Result::unwrap) {
            self.copy_in(&entry.path(), &format!("{name}/{}", entry.file_name().display()));
        }
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.0.path()).env("PWD", self.0.path());
        command.env("XDG_DATA_HOME", self.path("data")).env("XDG_CONFIG_HOME", self.path("config"));
        command.env("XDG_CACHE_HOME", self.path("cache"));
        command.env("APPDATA", self.path("data")).env("LOCALAPPDATA", self.path("cache"));
        command
    }

    /// The launcher of the addon in `project`, which is in the sandbox or absolute.
    pub fn launcher(&self, project: impl AsRef<Path>, arguments: &[&str]) -> Command {
        let name = if cfg!(windows) { "knack.cmd" } else { "knack.sh" };
        let mut command =
            self.command(self.0.path().join(project).join("addons").join("knack").join(name));
        command.args(arguments);
        command
    }

    /// `scripts/knack`, as a user calls it.
    #[cfg(unix)]
    pub fn script(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(root().join("scripts/knack"));
        command.args(arguments);
        command
    }

    /// Headless Godot in `project`, which is relative to the repository or absolute.
    pub fn godot(&self, project: impl AsRef<Path>) -> Command {
        let mut command = self.command(from_script("GODOT"));
        command.args(["--headless", "--fixed-fps", "60", "--path"]).arg(root().join(project));
        command
    }

    /// A command on a scene of the test project. `scene` may be `NAME:VARIANT`.
    pub fn knack(&self, scene: &str, arguments: &str) -> Command {
        let (scene, variant) = scene.split_once(':').unwrap_or((scene, ""));
        let mut command = self.godot("tests/project");
        command
            .arg(format!("res://scenes/{scene}.tscn"))
            .args(["--", "--knack"])
            .args(arguments.split(' '));
        command.env("VARIANT", variant);
        command
    }
}

pub trait Launch {
    fn start(&mut self) -> Running;

    /// Has Godot load the playing library, as an export's option does.
    fn with_playing_library(&mut self) -> &mut Self;

    fn finish(&mut self) -> Finished {
        self.start().finish()
    }

    #[track_caller]
    fn succeed(&mut self) -> Finished {
        self.finish().expect(0, &[])
    }

    /// Asserts a failure with one message from Knack, which has all of `words`.
    #[track_caller]
    fn fail_with(&mut self, words: &[&str]) -> Finished {
        let finished = self.finish();
        let messages: Vec<_> =
            finished.output.lines().filter(|line| line.starts_with("Knack: error:")).collect();
        let is_right =
            matches!(messages[..], [message] if words.iter().all(|word| message.contains(word)));
        assert!(is_right, "expected one message with {words:?}:\n{}", finished.output);
        let script_error = words.contains(&"script error").then_some("SCRIPT ERROR");
        finished.expect(1, &["Knack: error:"].into_iter().chain(script_error).collect::<Vec<_>>())
    }
}

impl Launch for Command {
    fn with_playing_library(&mut self) -> &mut Self {
        self.env("GODOT_EDITOR_CUSTOM_FEATURES", "knack_playing")
    }

    fn start(&mut self) -> Running {
        let log = tempfile::NamedTempFile::new().unwrap();
        let stream = || File::options().append(true).open(log.path()).unwrap();
        let child = self.stdin(Stdio::null()).stdout(stream()).stderr(stream()).spawn().unwrap();
        Running { child, log }
    }
}

pub struct Running {
    child: Child,
    log: tempfile::NamedTempFile,
}

impl Running {
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.log.path()).unwrap()).into_owned()
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, mut has_happened: impl FnMut(&mut Self) -> bool) {
        let started = Instant::now();
        loop {
            let has_exited = self.has_exited();
            if has_happened(self) {
                return;
            }
            let is_hopeless = has_exited || started.elapsed() > TIME_LIMIT;
            assert!(!is_hopeless, "gave up waiting for {what}:\n{}", self.output());
            std::thread::sleep(POLL);
        }
    }

    fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    #[cfg(unix)]
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    #[track_caller]
    pub fn finish(mut self) -> Finished {
        self.wait_until("the process to end", Self::has_exited);
        Finished { code: self.child.wait().unwrap().code(), output: self.output() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop((self.child.kill(), self.child.wait()));
    }
}

pub struct Finished {
    pub code: Option<i32>,
    pub output: String,
}

impl Finished {
    /// Asserts the exit code, and that the errors, warnings and leaks are exactly those that hold
    /// one of `expected`.
    #[track_caller]
    pub fn expect(self, code: i32, expected: &[&str]) -> Self {
        let trouble = self.trouble();
        let unexpected: Vec<_> = trouble
            .iter()
            .filter(|line| !expected.iter().any(|text| line.contains(text)))
            .collect();
        let missing: Vec<_> = expected
            .iter()
            .filter(|text| !trouble.iter().any(|line| line.contains(**text)))
            .collect();
        assert!(
            self.code == Some(code) && unexpected.is_empty() && missing.is_empty(),
            "exit code {:?}, wanted {code}; unexpected: {unexpected:?}; missing: {missing:?}\n{}",
            self.code,
            self.output
        );
        self
    }

    pub fn trouble(&self) -> Vec<&str> {
        let lines = self.output.lines().filter(|line| !HARMLESS.iter().any(|it| line.contains(it)));
        lines.filter(|line| TROUBLE.iter().any(|mark| line.contains(mark))).collect()
    }

    /// What follows `prefix` on each line that starts with it.
    pub fn lines_after(&self, prefix: &str) -> Vec<&str> {
        self.output.lines().filter_map(|line| line.strip_prefix(prefix)).collect()
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        let last = self.output.lines().last().unwrap_or_default();
        serde_json::from_str(last)
            .unwrap_or_else(|_| panic!("the last line is not JSON:\n{}", self.output))
    }
}
