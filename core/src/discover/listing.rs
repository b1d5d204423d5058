//! A folder's entries.

use std::ffi::OsString;
use std::fs::DirEntry;
use std::io;
use std::os::unix::fs::DirEntryExt;
use std::path::{Path, PathBuf};

use super::met::{Inode, Place, RealPath};

pub(crate) struct Listed {
    pub(crate) name: OsString,
    pub(crate) target: Target,
}

/// What an entry or an input leads to.
pub(crate) struct Target {
    pub(crate) is_folder: bool,
    /// `None` for a folder, and for what cannot be looked at.
    pub(crate) place: Option<Place>,
    /// Where a link leads.
    pub(crate) resolved: Option<PathBuf>,
}

impl Target {
    pub(crate) const UNKNOWN: Self = Self { is_folder: false, place: None, resolved: None };

    /// `path` has no link before its last part.
    pub(crate) fn of(path: &Path) -> io::Result<Self> {
        let (own, resolved) = match path.symlink_metadata()? {
            // The link behind a shell's `<(command)` resolves to no path.
            link if link.is_symlink() => (path.metadata()?, path.canonicalize().ok()),
            own => (own, None),
        };
        let place = own.is_file().then(|| Place::new(resolved.as_deref().unwrap_or(path), &own));
        Ok(Self { is_folder: own.is_dir(), place, resolved })
    }
}

/// Finds the inodes of a folder's files, from the listing alone if its first file shows that it is right.
#[derive(Default)]
struct Inodes {
    trusted_device: Option<u64>,
}

impl Inodes {
    fn of(&mut self, entry: &DirEntry) -> Option<Inode> {
        if let Some(device) = self.trusted_device {
            return Some(Inode { device, number: entry.ino() });
        }
        let inode = Inode::of(&entry.metadata().ok()?);
        self.trusted_device = (inode.number == entry.ino()).then_some(inode.device);
        Some(inode)
    }
}

/// The files and folders in a folder, by name. Sockets, pipes and devices could block, and are left out.
pub(crate) fn list(real_path: &Path) -> io::Result<Vec<Listed>> {
    let (mut entries, mut inodes, folder) = (Vec::new(), Inodes::default(), RealPath::new(real_path));
    for entry in real_path.read_dir()? {
        let entry = entry?;
        let (name, kind) = (entry.file_name(), entry.file_type()?);
        let target = if kind.is_file() {
            let place = inodes.of(&entry).map(|inode| Place { inode, folder, file: folder.join(&name) });
            Some(Target { place, ..Target::UNKNOWN })
        } else if kind.is_dir() {
            Some(Target { is_folder: true, ..Target::UNKNOWN })
        } else if kind.is_symlink() {
            match Target::of(&entry.path()) {
                Ok(target) => (target.is_folder || target.place.is_some()).then_some(target),
                Err(_) => Some(Target::UNKNOWN),
            }
        } else {
            None
        };
        entries.extend(target.map(|target| Listed { name, target }));
    }
    entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}
