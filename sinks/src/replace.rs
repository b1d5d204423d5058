//! Writing a file so that nothing is overwritten until its replacement is complete.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tracemill_core::{Error, Result};

/// The folder that holds `path`, where its temporary files belong.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Has `write` fill a temporary file beside `path`, and then renames that into place.
pub fn replace_with<T, E: From<Error>>(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<T, E>,
) -> Result<T, E> {
    const READ_AND_WRITE_FOR_ALL: u32 = 0o666;
    let temporary = tempfile::Builder::new()
        .permissions(Permissions::from_mode(READ_AND_WRITE_FOR_ALL))
        .tempfile_in(folder_of(path))
        .map_err(Error::at(path))?;
    let mut out = BufWriter::new(temporary.as_file());
    let outcome = write(&mut out)?;
    out.into_inner().map_err(io::Error::from).and_then(File::sync_all).map_err(Error::at(path))?;
    temporary.persist(path).map_err(|failure| Error::at(path)(failure.error))?;
    Ok(outcome)
}

/// As [`replace_with`], where only the writing can fail.
#[cfg(any(feature = "cube", feature = "darshan", feature = "ga", feature = "tau"))]
pub(crate) fn replace_file(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<()> {
    replace_with(path, |out| write(out).map_err(Error::at(path)))
}
