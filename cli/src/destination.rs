//! Where `-o` leads, and how a file there is replaced.
//!
//! A file's new content is gathered in a temporary file without a name, of which no signal can leave a
//! trace. It takes the old one's place only when it is complete.

use std::fs::{File, Metadata, Permissions};
use std::io::{self, BufWriter, ErrorKind, Seek, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, bail, ensure};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use tracemill::Error;
use tracemill::plugin::refuse_url;

use crate::output::stdout;

const STANDARD_OUTPUT: &str = "-";
/// As many as Linux follows.
const MOST_LINKS: usize = 40;
const READ_AND_WRITE_FOR_ALL: u32 = 0o666;

pub(crate) enum Destination {
    StandardOutput,
    /// A pipe, a device, or a file that the shell has opened for us.
    Stream(PathBuf),
    /// With links followed, and with what is there now.
    File {
        path: PathBuf,
        existing: Option<Metadata>,
    },
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Whether it is one of the names of an open descriptor, to which `/dev/stdout` leads.
fn is_descriptor(path: &Path) -> bool {
    folder_of(path)
        .canonicalize()
        .is_ok_and(|folder| folder.starts_with("/proc") || folder == Path::new("/dev/fd"))
}

/// Refuses what cannot be the folder of a command's output.
pub(crate) fn check_folder(path: &Path) -> Result<()> {
    ensure!(
        path != Path::new(STANDARD_OUTPUT),
        "this command writes a folder, which standard output cannot take"
    );
    Ok(refuse_url(path)?)
}

impl Destination {
    pub(crate) fn of(given: Option<&Path>) -> Result<Self> {
        let Some(given) = given.filter(|&path| path != Path::new(STANDARD_OUTPUT)) else {
            return Ok(Self::StandardOutput);
        };
        refuse_url(given)?;
        let existing = match given.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            existing => Some(existing.map_err(Error::at(given))?),
        };
        match &existing {
            Some(folder) if folder.is_dir() => bail!("{} is a folder; name a file", given.display()),
            Some(special) if !special.is_file() => return Ok(Self::Stream(given.to_owned())),
            _ => {}
        }
        let mut path = given.to_owned();
        for _ in 0..MOST_LINKS {
            if is_descriptor(&path) {
                return Ok(Self::Stream(given.to_owned()));
            }
            let Ok(target) = path.read_link() else { break };
            path = folder_of(&path).join(target);
        }
        Ok(Self::File { path, existing })
    }

    /// The regular file whose content would be lost or added to.
    pub(crate) fn existing_file(&self) -> Option<(&Path, Metadata)> {
        match self {
            Self::StandardOutput => None,
            Self::Stream(path) | Self::File { path, .. } => {
                Some((path, path.metadata().ok().filter(Metadata::is_file)?))
            }
        }
    }

    pub(crate) fn is_standard_output(&self) -> bool {
        matches!(self, Self::StandardOutput)
    }

    /// A file system that is to hold the output has room for its parts, and a node's own may not.
    pub(crate) fn temp_dir(&self) -> PathBuf {
        match self {
            Self::File { path, .. } => folder_of(path).to_owned(),
            _ => std::env::temp_dir(),
        }
    }

    /// Has `write` make the content. A file is replaced only if that succeeds.
    pub(crate) fn write<T>(&self, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
        let fill = |out: &mut dyn Write| {
            let outcome = write(out)?;
            out.flush().map_err(Error::Output)?;
            Ok(outcome)
        };
        let named = |path: &Path| {
            let path = path.display().to_string();
            move |error: anyhow::Error| match error.downcast_ref() {
                Some(Error::Output(_)) => error.context(path),
                _ => error,
            }
        };
        match self {
            Self::StandardOutput => fill(&mut stdout()),
            Self::Stream(path) => {
                let stream = File::options().append(true).open(path).map_err(Error::at(path))?;
                fill(&mut BufWriter::new(stream)).map_err(named(path))
            }
            Self::File { path, existing } => {
                // Renaming would get round a file's own protection.
                let old = existing.as_ref().map(|_| File::options().write(true).open(path)).transpose();
                let old = old.map_err(Error::at(path))?;
                let mut content = tempfile::tempfile_in(folder_of(path)).map_err(Error::at(path))?;
                let outcome = fill(&mut BufWriter::new(&content)).map_err(named(path))?;
                undisturbed(|| replace(path, old, &mut content))
                    .with_context(|| path.display().to_string())?;
                Ok(outcome)
            }
        }
    }
}

fn replace(path: &Path, old: Option<File>, content: &mut File) -> io::Result<()> {
    content.rewind()?;
    let metadata = old.as_ref().map(File::metadata).transpose()?;
    if let Some(mut old) = old.filter(|_| metadata.as_ref().is_some_and(|old| old.nlink() > 1)) {
        // Its other names are to have the new content too.
        let bytes = io::copy(content, &mut old)?;
        return old.set_len(bytes).and_then(|()| old.sync_all());
    }
    let mode =
        metadata.as_ref().map_or(Permissions::from_mode(READ_AND_WRITE_FOR_ALL), Metadata::permissions);
    let mut new = tempfile::Builder::new().permissions(mode.clone()).tempfile_in(folder_of(path))?;
    if let Some(old) = metadata {
        // Only root may give a file away, and others only to a group of their own.
        let _ =
            fchown(&new, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(&new, None, Some(old.gid())));
        new.as_file().set_permissions(mode)?;
    }
    io::copy(content, new.as_file_mut())?;
    new.as_file().sync_all()?;
    new.persist(path).map(drop).map_err(io::Error::from)
}

/// Ignores the usual signals while a complete file is put in place, after which the command ends anyway.
fn undisturbed(step: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    static MAY_STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
    MAY_STOP.store(false, Ordering::SeqCst);
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, MAY_STOP.clone())?;
    }
    let outcome = step();
    MAY_STOP.store(true, Ordering::SeqCst);
    outcome
}
