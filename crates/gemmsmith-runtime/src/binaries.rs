//! Compiled programs on disk.

use std::{
    fs,
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use blake3::{Hash, OUT_LEN};
use flate2::{Compression, read::DeflateDecoder, write::DeflateEncoder};
use gemmsmith_codegen::Program;
use gemmsmith_geometry::{DeviceProfile, Dialect};

use crate::check_file_size;

const EXTENSION: &str = "gemmsmith-program";

/// What a compiled program is known by: a hash of all that it depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BinaryKey(Hash);

impl BinaryKey {
    /// The key of a program on a device. A cubin serves every GPU of the architecture that its options name, under any
    /// driver. What OpenCL calls a binary is good only for the device and the driver that made it.
    pub fn new(program: &Program, profile: &DeviceProfile) -> Self {
        let device = [&profile.name, &profile.vendor, &profile.driver];
        let device = if profile.dialect == Dialect::OpenCl { &device[..] } else { &[] };
        let mut hasher = blake3::Hasher::new();
        for text in
            device.iter().copied().chain([&program.options, &program.source]).chain(program.rewrites.iter().flatten())
        {
            hasher.update(text.as_bytes()).update(&[0]);
        }
        Self(hasher.finalize())
    }

    fn checksum(&self, contents: &[u8]) -> Hash {
        blake3::keyed_hash(self.0.as_bytes(), contents)
    }
}

/// A directory of compiled programs. A file is a checksum, and then the binary, deflated.
#[derive(Debug)]
pub struct Binaries {
    directory: PathBuf,
    /// The most that it keeps, if it is a cache.
    limit_bytes: Option<u64>,
}

impl Binaries {
    /// One that keeps all that it is given, and that reading leaves as it is.
    pub fn at(directory: PathBuf) -> Self {
        Self { directory, limit_bytes: None }
    }

    /// One that drops the programs that were used longest ago, to stay within a limit.
    pub(crate) fn cache_at(directory: PathBuf, limit_bytes: u64) -> Self {
        Self { directory, limit_bytes: Some(limit_bytes) }
    }

    /// Where it is.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    fn path(&self, key: &BinaryKey) -> PathBuf {
        self.directory.join(key.0.to_hex().as_str()).with_extension(EXTENSION)
    }

    /// Whether it has a program, whole.
    pub fn contains(&self, key: &BinaryKey) -> bool {
        self.deflated(key).is_some()
    }

    /// Drivers crash on damaged binaries, so a file that fails its checksum counts as missing.
    fn deflated(&self, key: &BinaryKey) -> Option<Vec<u8>> {
        let bytes = fs::read(self.path(key)).ok()?;
        let (checksum, contents) = bytes.split_first_chunk::<OUT_LEN>()?;
        if self.limit_bytes.is_some() {
            // Eviction goes by this time.
            fs::File::open(self.path(key)).and_then(|file| file.set_modified(SystemTime::now())).ok();
        }
        (key.checksum(contents) == *checksum).then(|| contents.to_vec())
    }

    pub(crate) fn load(&self, key: &BinaryKey) -> Option<Vec<u8>> {
        let mut binary = Vec::new();
        DeflateDecoder::new(&self.deflated(key)?[..]).read_to_end(&mut binary).ok().map(|_| binary)
    }

    /// Keeps the binary that `make` returns. It is not asked for one if the directory cannot be written.
    ///
    /// # Errors
    /// If `make` fails, or the file cannot be written.
    pub fn store(&self, key: &BinaryKey, make: impl FnOnce() -> io::Result<Vec<u8>>) -> io::Result<()> {
        fs::create_dir_all(&self.directory)?;
        let mut builder = tempfile::Builder::new();
        // Another account may run what this one has compiled, so the umask decides, as for any new file.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut file = builder.suffix(&format!(".{EXTENSION}")).tempfile_in(&self.directory)?;
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(&make()?)?;
        let contents = encoder.finish()?;
        check_file_size((OUT_LEN + contents.len()) as u64)?;
        file.write_all(key.checksum(&contents).as_bytes())?;
        file.write_all(&contents)?;
        file.persist(self.path(key))?;
        self.limit_bytes.map_or(Ok(()), |limit| self.evict(limit))
    }

    /// Removes the programs that were used longest ago, down to the limit. Other files are left alone.
    fn evict(&self, limit_bytes: u64) -> io::Result<()> {
        let ours = fs::read_dir(&self.directory)?
            .flatten()
            .filter(|entry| entry.path().extension() == Some(EXTENSION.as_ref()));
        let mut files: Vec<_> = ours
            .filter_map(|entry| {
                entry.metadata().and_then(|about| Ok((about.modified()?, about.len(), entry.path()))).ok()
            })
            .collect();
        files.sort_unstable();
        let mut kept = 0;
        for (_, bytes, path) in files.iter().rev() {
            kept += bytes;
            if kept > limit_bytes {
                // Another process may have got there first.
                fs::remove_file(path).ok();
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_directory_stays_within_its_limit_and_keeps_other_files() {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("notes.txt"), [0; 5000]).unwrap();
        let binaries = Binaries::cache_at(directory.path().into(), 3500);
        let keys: Vec<_> = (0..8).map(|index| BinaryKey(blake3::hash(&[index]))).collect();
        let mut incompressible = vec![0; 1000];
        blake3::Hasher::new().finalize_xof().fill(&mut incompressible);
        for key in &keys {
            binaries.store(key, || Ok(incompressible.clone())).unwrap();
        }
        assert_eq!(keys.iter().filter(|key| binaries.load(key).as_ref() == Some(&incompressible)).count(), 3);
        assert!(directory.path().join("notes.txt").exists());
    }
}
