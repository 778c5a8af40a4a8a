//! Reading text as people save it, and writing files so that a crash never leaves half of one.

use anyhow::{Context, Result, bail, ensure};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};
use tempfile::Builder;

pub const RENAME_PATIENCE: Duration = Duration::from_secs(10);

/// Reads a whole file, refusing one of more than `limit` bytes.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let attempt = || -> Result<Vec<u8>> {
        let about = fs::metadata(path)?;
        ensure!(!about.is_dir(), "it is a folder");
        check_size(about.len(), limit)?;
        let mut bytes = Vec::with_capacity(about.len() as usize);
        // A device or a pipe reports no size.
        File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
        check_size(bytes.len() as u64, limit)?;
        Ok(bytes)
    };
    attempt().with_context(|| format!("cannot read {}", path.display()))
}

pub fn check_size(size: u64, limit: u64) -> Result<()> {
    ensure!(size <= limit, "it is larger than the limit of {} MB", limit >> 20);
    Ok(())
}

/// Refuses JSON or CSV with more than `limit` values, each of which costs far more once it is parsed.
pub fn check_value_count(text: &str, limit: usize) -> Result<()> {
    let count = |marks: &[u8]| text.bytes().filter(|byte| marks.contains(byte)).count();
    // JSON may be indented with tabs.
    let is_json = text.trim_start().starts_with(['[', '{']);
    let values = if is_json { count(b",[{") } else { count(b",;|\t\n") };
    ensure!(values <= limit, "it has more than the limit of {limit} values");
    Ok(())
}

/// Replaces `path` in one step: readers and crashes see the old file or the new.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with_patience(path, bytes, RENAME_PATIENCE)
}

/// [`write_atomically`], which waits no longer than this for a reader to let go of the old file.
pub fn write_with_patience(path: &Path, bytes: &[u8], patience: Duration) -> Result<()> {
    let attempt = || -> Result<()> {
        let (folder, name) = path.parent().zip(path.file_name()).context("it is a folder")?;
        // The ending is what `remove_leftovers` looks for.
        let ending = format!(".{}.tmp", std::process::id());
        // A file of the crate's own making could be read by its owner alone.
        let create = |path: &Path| File::create_new(path);
        let mut file = Builder::new().prefix(name).suffix(&ending).make_in(folder, create)?;
        file.as_file_mut().write_all(bytes)?;
        file.as_file().sync_all()?;
        let mut written = file.into_temp_path();
        rename(&written, path, patience)?;
        written.disable_cleanup(true);
        Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// Windows refuses a rename while another program, such as a virus scanner or the editor, has either file open.
pub fn rename(from: &Path, to: &Path, patience: Duration) -> io::Result<()> {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    let is_in_use = |error: &io::Error| {
        cfg!(windows) && matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION))
    };
    let started = Instant::now();
    loop {
        match fs::rename(from, to) {
            Err(error) if is_in_use(&error) && started.elapsed() < patience => {
                std::thread::sleep(Duration::from_millis(5));
            }
            result => return result,
        }
    }
}

/// Removes the temporary files that killed writers left in `folder`, at least `age` ago.
pub fn remove_leftovers(folder: &Path, age: Duration) {
    let is_ours = |name: &&String| {
        let ending = name.strip_suffix(".tmp").and_then(|rest| rest.rsplit_once('.'));
        ending.is_some_and(|(file, process)| file.contains('.') && process.parse::<u32>().is_ok())
    };
    for path in names_in(folder).iter().filter(is_ours).map(|name| folder.join(name)) {
        let written = path.metadata().and_then(|about| about.modified());
        if written.is_ok_and(|time| time.elapsed().unwrap_or_default() >= age) {
            let _ = fs::remove_file(path);
        }
    }
}

/// Creates a folder that Godot's importer and exporter pass over.
pub fn create_ignored_folder(path: &Path) -> Result<()> {
    let is_project = path.join("project.godot").exists();
    ensure!(!is_project, "{} is a Godot project; choose a folder inside it", path.display());
    fs::create_dir_all(path)
        .and_then(|()| File::options().create(true).append(true).open(path.join(".gdignore")))
        .map(drop)
        .with_context(|| format!("cannot write to the folder {}", path.display()))
}

/// What a folder holds, sorted, without hidden files such as macOS's `._NAME`.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
    names.sort_unstable();
    names
}

/// Text that Knack wrote as UTF-8. A crash may have cut it within a letter or padded it with
/// zeros, which must spoil that line alone.
pub fn decode_own_text(bytes: &[u8]) -> Result<String> {
    check_not_lfs_pointer(bytes)?;
    Ok(encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Text in UTF-8, or in any encoding with a byte-order mark, with `\n` for every line end.
/// What is not valid UTF-8 is taken for Windows-1252, which Excel and old editors write.
pub fn decode_text(bytes: &[u8]) -> Result<String> {
    let fallback = match std::str::from_utf8(bytes) {
        Ok(_) => encoding_rs::UTF_8,
        Err(_) => encoding_rs::WINDOWS_1252,
    };
    let (text, encoding, damaged) = fallback.decode(bytes);
    ensure!(!damaged, "it is not valid {}", encoding.name());
    ensure!(!text.contains('\0'), "it is not a text file; save it as UTF-8");
    check_not_lfs_pointer(text.as_bytes())?;
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

pub fn check_not_lfs_pointer(bytes: &[u8]) -> Result<()> {
    if bytes.starts_with(b"version https://git-lfs") {
        bail!("it is a Git LFS pointer in place of the file; run `git lfs pull`");
    }
    Ok(())
}

pub fn check_no_conflict(text: &str) -> Result<()> {
    match text.lines().position(|line| line.starts_with("<<<<<<< ")) {
        Some(line) => bail!("line {} is a git conflict mark; finish the merge", line + 1),
        None => Ok(()),
    }
}

pub fn is_conflict_mark(line: &str) -> bool {
    ["<<<<<<<", "=======", ">>>>>>>", "|||||||"].iter().any(|mark| line.starts_with(mark))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_reads_the_same_however_it_was_saved() {
        let utf16: Vec<u8> = "\u{feff}é\r\nb".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in ["é\nb".as_bytes(), "\u{feff}é\r\nb".as_bytes(), b"\xe9\rb", &utf16] {
            assert_eq!(decode_text(bytes).unwrap(), "é\nb");
        }
    }

    #[test]
    fn a_failed_write_keeps_what_was_there_and_leaves_nothing_behind() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("taken");
        fs::create_dir_all(path.join("inside")).unwrap();
        assert!(write_atomically(&path, b"new").is_err());
        assert!(path.join("inside").exists());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[cfg(windows)]
    #[test]
    fn a_write_waits_for_a_reader_that_keeps_writers_out() {
        use std::os::windows::fs::OpenOptionsExt;
        const SHARES_READING: u32 = 1;
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("status.json");
        write_atomically(&path, b"old").unwrap();
        let reader = File::options().read(true).share_mode(SHARES_READING).open(&path).unwrap();
        assert!(write_with_patience(&path, b"new", Duration::ZERO).is_err());
        std::thread::scope(|scope| {
            let writer = scope.spawn(|| write_atomically(&path, b"new"));
            while names_in(folder.path()).len() < 2 && !writer.is_finished() {}
            drop(reader);
            writer.join().unwrap().unwrap();
        });
        assert_eq!(fs::read(&path).unwrap(), b"new");
    }

    #[test]
    fn a_file_past_the_limit_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(3 << 20).unwrap();
        let error = read(file.path(), 2 << 20).unwrap_err();
        assert!(format!("{error:#}").contains("limit of 2 MB"));
    }
}
