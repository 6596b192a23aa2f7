//! Reading and writing files so that nothing that was saved is lost.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use crate::{Error, Tunings};

/// Room for over a million entries.
const LARGEST_FILE: u64 = 512 << 20;

/// Reads a text file of at most `limit` bytes as editors save it: UTF-8, or whatever its byte-order mark says.
///
/// # Errors
/// If it cannot be read, or is larger.
pub fn read_text(path: &Path, limit: u64) -> Result<String, Error> {
    let read = || {
        let file = File::open(path)?;
        let mut bytes = Vec::new();
        let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(&file)
            .take(limit + 1);
        if file.metadata()?.len() > limit || decoder.read_to_end(&mut bytes)? as u64 > limit {
            return Err(io::Error::new(
                io::ErrorKind::FileTooLarge,
                format!("the file is larger than the limit of {} MiB", limit >> 20),
            ));
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    read().map_err(Error::at(path))
}

impl Tunings {
    /// Reads a tuning file.
    ///
    /// # Errors
    /// If it is missing, does not parse, or is of a newer version.
    pub fn load(path: &Path) -> Result<Self, Error> {
        Self::parse(&read_text(path, LARGEST_FILE)?, path)
    }

    /// Reads MIOpenGEMM's `.cachetxt` format.
    ///
    /// # Errors
    /// If the file is missing or does not parse.
    pub fn import(path: &Path) -> Result<Self, Error> {
        crate::cachetxt::parse(&read_text(path, LARGEST_FILE)?, path)
    }

    /// Like [`load`](Self::load), but a file that does not exist yet has no entries.
    ///
    /// # Errors
    /// If it exists and cannot be read.
    pub fn load_or_empty(path: &Path) -> Result<Self, Error> {
        match Self::load(path) {
            Err(Error::Io { cause, .. })
                if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
            {
                Ok(Self::default())
            }
            other => other,
        }
    }

    /// Changes a file under a lock, and returns its new contents. The file is replaced whole or not at all.
    ///
    /// # Errors
    /// If it cannot be read or written, or is not a plain file. One that does not parse is never overwritten.
    pub fn update<R>(path: &Path, change: impl FnOnce(&mut Self) -> R) -> Result<Self, Error> {
        let path = &replaceable(path).map_err(Error::at(path))?;
        let lock_path = beside(path, ".lock");
        let draft_path = beside(path, ".new");
        let _lock = lock(&lock_path).map_err(Error::at(&lock_path))?;
        let mut tunings = Self::load_or_empty(path)?;
        let unknown = tunings.unknown.clone();
        let calibrations = tunings.calibrations.clone();
        change(&mut tunings);
        // A caller who collects the entries anew has never seen the rest, and does not mean to drop it.
        tunings.unknown = tunings.unknown.or(unknown);
        tunings.calibrations = tunings.calibrations.or(calibrations);
        let draft = write_draft(&draft_path, path, &tunings.to_string()).map_err(Error::at(&draft_path))?;
        draft.persist(path).map_err(|failure| Error::at(path)(explain_failure_to_replace(failure.error)))?;
        Ok(tunings)
    }
}

/// The plain file that `path` leads to, whether it exists yet or not. Replacing a link would cut it off from its file.
fn replaceable(path: &Path) -> io::Result<PathBuf> {
    match fs::metadata(path) {
        Ok(about) if about.is_file() => fs::canonicalize(path),
        Ok(_) => Err(io::Error::other("it is not a plain file, so tunings cannot be saved in it")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => match fs::read_link(path) {
            Ok(target) => replaceable(&path.with_file_name(target)),
            Err(_) => std::path::absolute(path),
        },
        Err(error) => Err(error),
    }
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The lock has a file of its own, because the tuning file is replaced. The system drops it if we die.
/// The standard library cannot lock on Android.
fn lock(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    // Another account's file cannot be written, and reading is enough to lock it.
    let opened = File::options().create(true).write(true).truncate(false).open(path);
    let lock = opened.or_else(|error| File::open(path).map_err(|_| error))?;
    fs4::fs_std::FileExt::lock_exclusive(&lock).map(|()| lock)
}

/// One name will do under the lock, and then a killed writer leaves no litter behind the next.
fn write_draft(path: &Path, original: &Path, text: &str) -> io::Result<tempfile::TempPath> {
    // What another account has left can be removed, but not written.
    if path.is_file() {
        fs::remove_file(path)?;
    }
    let draft = tempfile::TempPath::try_from_path(path)?;
    let mut file = File::create(&draft)?;
    file.write_all(text.as_bytes())?;
    if let Ok(existing) = fs::metadata(original) {
        #[cfg(unix)]
        copy_owners(&existing, &file);
        file.set_permissions(existing.permissions())?;
    }
    file.sync_all().map(|()| draft)
}

/// Only root can give a file to another user, and only a member can give it to a group. Whatever is allowed is done.
#[cfg(unix)]
fn copy_owners(from: &fs::Metadata, to: &File) {
    use std::os::unix::fs::{MetadataExt, fchown};
    fchown(to, None, Some(from.gid())).ok();
    fchown(to, Some(from.uid()), None).ok();
}

fn explain_failure_to_replace(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::ResourceBusy => {
            io::Error::other("it is a mount point, so it cannot be replaced: mount the folder that holds it")
        }
        _ => error,
    }
}
