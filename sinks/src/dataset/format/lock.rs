//! Who may write. The locks are the operating system's, and so end with their process.

use std::fs::{File, TryLockError};

use tracemill_core::{Error, Result, Shard};

use super::layout::Layout;
use super::{disk, mounts};

const COUNT_PREFIX: &str = "of-";
const READERS: &str = "readers";

#[derive(Clone, Copy)]
enum Mode {
    Exclusive,
    Shared,
}

/// Held for a whole run.
pub(crate) struct Locks {
    _files: Vec<File>,
}

/// Held briefly, while a run joins those at work or changes what they all share.
pub(crate) struct Turn {
    _file: File,
}

fn open(layout: &Layout, name: &str) -> Result<File> {
    let path = layout.internal("locks").join(name);
    // NFS turns these into byte-range locks, which need both kinds of access.
    let file = File::options().read(true).write(true).create(true).truncate(false).open(&path);
    disk::share_with_group(&path);
    file.map_err(disk::cannot_change(&path))
}

/// Held by readers together while they work, so that the files of their segments stay, or briefly by a writer
/// that deletes some.
pub(crate) struct ReadersLock {
    _file: Option<File>,
}

impl ReadersLock {
    /// A reader goes without where there are no locks, as in a published copy.
    pub(crate) fn join(layout: &Layout) -> Self {
        let file = File::open(layout.internal("locks").join(READERS));
        Self { _file: file.ok().filter(|file| file.lock_shared().is_ok()) }
    }

    /// `None` if any reader is at work.
    pub(crate) fn try_alone(layout: &Layout) -> Result<Option<Self>> {
        let file = open(layout, READERS)?;
        Ok(file.try_lock().is_ok().then_some(Self { _file: Some(file) }))
    }

    pub(crate) fn wait_until_alone(layout: &Layout) -> Result<Self> {
        let file = open(layout, READERS)?;
        file.lock().map_err(|error| unsupported(layout, &error))?;
        Ok(Self { _file: Some(file) })
    }
}

fn unsupported(layout: &Layout, error: &std::io::Error) -> Error {
    layout.refuse(format!(
        "cannot lock the dataset ({error}); use a file system with locks, or mount Lustre with `flock`"
    ))
}

fn take(layout: &Layout, name: &str, mode: Mode, holder: &str) -> Result<File> {
    let file = open(layout, name)?;
    let taken = match mode {
        Mode::Exclusive => file.try_lock(),
        Mode::Shared => file.try_lock_shared(),
    };
    match taken {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => {
            Err(layout.refuse(format!("{holder} is writing to this dataset; wait for it to end")))
        }
        Err(TryLockError::Error(error)) => Err(unsupported(layout, &error)),
    }
}

impl Turn {
    pub(crate) fn wait(layout: &Layout) -> Result<Self> {
        disk::create_folder(&layout.internal("locks"))?;
        let file = open(layout, "turn")?;
        file.lock().map_err(|error| unsupported(layout, &error))?;
        Ok(Self { _file: file })
    }
}

impl Locks {
    /// Whether no writer is at work. None can start while the turn is held.
    pub(crate) fn are_free(layout: &Layout, _turn: &Turn) -> Result<bool> {
        Ok(open(layout, "dataset")?.try_lock().is_ok())
    }

    /// Without a shard, shuts out every other writer. With one, lets in the other shards of its count.
    pub(crate) fn take(layout: &Layout, shard: Option<Shard>, _turn: &Turn) -> Result<Self> {
        let Some(shard) = shard else {
            return Ok(Self { _files: vec![take(layout, "dataset", Mode::Exclusive, "another run")?] });
        };
        if let Some(option) = mounts::node_local_option(&layout.internal("locks")) {
            return Err(layout.refuse(format!(
                "it is mounted with `{option}`, so shards on different nodes could double its rows; convert without shards"
            )));
        }
        let dataset = take(layout, "dataset", Mode::Shared, "another run, without shards,")?;
        let own_count = format!("{COUNT_PREFIX}{}", shard.count());
        for path in disk::entries(&layout.internal("locks"))? {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if let Some(count) = name.strip_prefix(COUNT_PREFIX).filter(|_| name != own_count) {
                take(layout, &name, Mode::Exclusive, &format!("another run, with {count} shards,"))?;
            }
        }
        let own = format!("shard-{}-{own_count}", shard.index());
        let own = take(layout, &own, Mode::Exclusive, &format!("another run of shard {shard}"))?;
        Ok(Self { _files: vec![dataset, own, take(layout, &own_count, Mode::Shared, "another run")?] })
    }
}
