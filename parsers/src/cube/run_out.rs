//! The log that PSBLAS's communication benchmark writes beside its profile.

use tracemill_core::{Damage, without_bom};

const BACKEND: &str = "comm backend";
const TIMES: [&str; 3] = ["total time", "avg time", "setup time"];

/// One block of the log.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Backend {
    /// Its name, without spaces.
    pub name: String,
    /// The seconds in total, per iteration and of setup, as far as they are stated.
    pub times: [Option<f64>; 3],
}

/// The blocks that have a name. A line counts if it contains a label, and its value follows the first colon.
pub fn backends(text: &[u8]) -> Result<Vec<Backend>, Damage> {
    let mut backends: Vec<Backend> = Vec::new();
    let text = String::from_utf8_lossy(without_bom(text));
    for (line, number) in text.lines().flat_map(|line| line.split('\r')).zip(1..) {
        let Some(value) = line.split(':').nth(1).map(str::trim) else { continue };
        if line.contains(BACKEND) {
            backends.push(Backend { name: value.replace(' ', ""), times: [None; 3] });
        } else if let Some((time, backend)) =
            TIMES.iter().position(|label| line.contains(label)).zip(backends.last_mut())
        {
            // Fortran may write its exponent with a D.
            let parsed =
                value.split_whitespace().next().and_then(|word| word.replace(['D', 'd'], "E").parse().ok());
            backend.times[time] =
                Some(parsed.ok_or_else(|| Damage::unexpected("seconds", value.as_bytes()).on_line(number))?);
        }
    }
    backends.retain(|backend| !backend.name.is_empty());
    Ok(backends)
}
