//! Compiled programs on disk. Nothing here is an error: a program that cannot be read or kept is built again.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
    time::SystemTime,
};

use blake3::{Hash, OUT_LEN};

use crate::check_file_size;

const EXTENSION: &str = "gemmsmith-program";

#[derive(Debug)]
pub(crate) struct Binaries {
    pub directory: PathBuf,
    pub limit_bytes: u64,
}

impl Binaries {
    fn path(&self, key: &Hash) -> PathBuf {
        self.directory.join(key.to_hex().as_str()).with_extension(EXTENSION)
    }

    /// A file is a checksum and then the binary. Drivers crash on damaged binaries, so they must never see one.
    pub fn load(&self, key: &Hash) -> Option<Vec<u8>> {
        let bytes = fs::read(self.path(key)).ok()?;
        let (checksum, binary) = bytes.split_first_chunk::<OUT_LEN>()?;
        // Eviction goes by this time.
        fs::File::open(self.path(key)).and_then(|file| file.set_modified(SystemTime::now())).ok();
        (blake3::keyed_hash(key.as_bytes(), binary) == *checksum).then(|| binary.to_vec())
    }

    /// Keeps the binary that `make` returns. It is not asked for one if the directory cannot be written.
    pub fn store(&self, key: &Hash, make: impl FnOnce() -> io::Result<Vec<u8>>) {
        let write = || {
            fs::create_dir_all(&self.directory)?;
            let mut builder = tempfile::Builder::new();
            // Another account may run what this one has compiled, so the umask decides, as for any new file.
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
            let mut file = builder.suffix(&format!(".{EXTENSION}")).tempfile_in(&self.directory)?;
            let binary = make()?;
            check_file_size((OUT_LEN + binary.len()) as u64)?;
            file.write_all(blake3::keyed_hash(key.as_bytes(), &binary).as_bytes())?;
            file.write_all(&binary)?;
            file.persist(self.path(key))?;
            self.evict()
        };
        if let Err(error) = write() {
            tracing::info!(%error, directory = %self.directory.display(), "a compiled program was not kept");
        }
    }

    /// Removes the programs that were used longest ago, down to the limit. Other files are left alone.
    fn evict(&self) -> io::Result<()> {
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
            if kept > self.limit_bytes {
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
        let binaries = Binaries { directory: directory.path().into(), limit_bytes: 3500 };
        let keys: Vec<_> = (0..8).map(|index| blake3::hash(&[index])).collect();
        for key in &keys {
            binaries.store(key, || Ok(vec![7; 1000]));
        }
        assert_eq!(keys.iter().filter(|key| binaries.load(key) == Some(vec![7; 1000])).count(), 3);
        assert!(directory.path().join("notes.txt").exists());
    }
}
