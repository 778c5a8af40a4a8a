//! A disk that is full, or read-only.

use super::{QUICK, saved_steps};
use knack_data::library::{Library, LibraryFolder};
use knack_tests::{Launch, Running, Sandbox};
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

const RECORD: &str = "record --run disk/r --library disk/clips --clips 12 --clip-steps 4 --seed 1";
const LABEL: &str = "label --library disk/clips --judge res://judges/high.gd --labels";

/// A real file system of 4 MB at the sandbox's `disk`. It needs no rights, since it is mounted in
/// the namespace of a process of its own.
struct Disk {
    owner: Running,
    mount: PathBuf,
    filler: PathBuf,
}

impl Disk {
    fn new(sandbox: &Sandbox) -> Self {
        let mount = sandbox.path("mount");
        fs::create_dir(&mount).unwrap();
        let script = "mount -t tmpfs -o size=4m disk mount && echo mounted && exec sleep 3600";
        let mut owner = sandbox.command("unshare").args(["-rm", "sh", "-c", script]).start();
        owner.wait_until("the mount", |it| it.output().contains("mounted"));
        let inside = format!("/proc/{}/root{}", owner.id(), mount.display());
        std::os::unix::fs::symlink(inside, sandbox.path("disk")).unwrap();
        Self { owner, mount, filler: sandbox.path("disk/filler") }
    }

    fn fill(&self) {
        let mut filler = File::options().create(true).append(true).open(&self.filler).unwrap();
        while filler.write_all(&[0; 4096]).is_ok() {}
    }

    fn make_room(&self) {
        fs::remove_file(&self.filler).unwrap();
    }

    fn make_read_only(&self) {
        let mut enter = Command::new("nsenter");
        enter.args(["-U", "-m", "--preserve-credentials", "-t", &self.owner.id().to_string()]);
        enter.args(["mount", "-o", "remount,bind,ro"]).arg(&self.mount).succeed();
    }
}

fn with_labels(sandbox: &Sandbox) -> impl Fn() -> Library {
    for command in ["train --run disk/r --steps 512", RECORD, &format!("{LABEL} 10")] {
        sandbox.knack("flawed:ruled", command).succeed();
    }
    || Library::open(LibraryFolder::new(sandbox.path("disk/clips")))
}

#[test]
fn a_full_disk_stops_training_by_name_and_the_run_resumes_once_there_is_room() {
    let sandbox = Sandbox::default();
    let disk = Disk::new(&sandbox);
    let train = format!("train --run disk/r --steps 0 {QUICK} --set autosave_seconds=0");
    let mut training = sandbox.knack("aim", &train).start();
    training.wait_until("several saves", |_| saved_steps(&sandbox, "disk/r") > 1000);
    training.wait_until("the message", |it| {
        disk.fill();
        it.output().contains("Knack: error:")
    });
    training.finish().expect(1, &["No space left"]);

    let total = saved_steps(&sandbox, "disk/r") + 512;
    let resume = format!("train --run disk/r --resume --steps {total}");
    disk.fill();
    sandbox.knack("aim", &resume).fail_with(&["No space left", "disk/r"]);
    disk.make_room();
    sandbox.knack("aim", &resume).succeed();
    assert_eq!(sandbox.json_lines("disk/r/metrics.jsonl").len() as u64, total / 256);
}

#[test]
fn a_full_disk_refuses_clips_and_labels_and_spoils_none() {
    let sandbox = Sandbox::default();
    let disk = Disk::new(&sandbox);
    let library = with_labels(&sandbox);
    disk.fill();
    for command in [RECORD, &format!("{LABEL} 15")] {
        sandbox.knack("flawed:ruled", command).fail_with(&["No space left", "disk/clips"]);
    }
    disk.make_room();
    assert_eq!((library().labels().len(), library().problems()), (10, vec![]));
    sandbox.knack("flawed:ruled", &format!("{LABEL} 15")).succeed();
    assert_eq!((library().labels().len(), library().problems()), (15, vec![]));
}

#[test]
fn a_read_only_folder_can_be_read_and_refuses_each_write_by_name() {
    let sandbox = Sandbox::default();
    let disk = Disk::new(&sandbox);
    let library = with_labels(&sandbox);
    disk.make_read_only();
    let resume = "train --run disk/r --resume --steps 1024";
    for command in [resume, "train --run disk/new", RECORD, &format!("{LABEL} 15")] {
        sandbox.knack("flawed:ruled", command).fail_with(&["Read-only", "disk/"]);
    }
    for command in ["eval --run disk/r --episodes 4", "probe --library disk/clips"] {
        sandbox.knack("flawed:ruled", command).succeed();
    }
    assert_eq!(library().labels().len(), 10);
}
