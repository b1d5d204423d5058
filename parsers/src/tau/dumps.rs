//! The names of the copies that a program writes while it runs: `dump` or `sel_dump`, perhaps with a time.

const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// The year, month, day, hour, minute and second.
pub(super) type Moment = [u32; 6];

/// Splits `dump__Thu-Dec-24-23:00:00-2026__` into `dump` and its time, which is by the writing rank's own clock.
pub(super) fn split_time(prefix: &str) -> Option<(&str, Moment)> {
    let (series, time) = prefix.split_once("__")?;
    let words: Vec<_> =
        time.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let [_weekday, month, day, hour, minute, second, year] = words[..] else { return None };
    let month = MONTHS.iter().position(|&known| known == month)? as u32;
    let [year, day, hour, minute, second] = [year, day, hour, minute, second].map(|word| word.parse().ok());
    Some((series, [year?, month, day?, hour?, minute?, second?]))
}
