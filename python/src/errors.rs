//! Which exception stands for which error. The classes are Python's, so that they can be pickled.

use pyo3::{PyErr, import_exception};
use tracemill::Error;

import_exception!(tracemill._errors, TracemillError);
import_exception!(tracemill._errors, ArgumentError);
import_exception!(tracemill._errors, DamageError);
import_exception!(tracemill._errors, DatasetError);
import_exception!(tracemill._errors, FileError);
import_exception!(tracemill._errors, NoSourceError);

pub(crate) fn to_python(error: Error) -> PyErr {
    let message = tracemill::printable(&error.to_string()).into_owned();
    match error {
        Error::Io { .. } | Error::Output(_) => FileError::new_err(message),
        Error::Unknown { .. } | Error::Invalid(_) => ArgumentError::new_err(message),
        Error::NoSource | Error::NoMatch => NoSourceError::new_err(message),
        Error::Damaged { .. } => DamageError::new_err(message),
        Error::Dataset { .. } => DatasetError::new_err(message),
        _ => TracemillError::new_err(message),
    }
}
