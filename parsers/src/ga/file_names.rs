//! What the name of a file says about it.

pub(super) const FIRST_PROCESS: &str = "000";
pub(super) const MERGED_NAME: &str = "adjust.ed";

/// A process's file is named by its number, in three digits or more.
pub(super) fn process_of(name: &str) -> Option<i32> {
    name.parse().ok().filter(|number| format!("{number:03}") == name && *number >= 0)
}

pub(super) fn handle_of(name: &str) -> Option<i32> {
    name.strip_prefix("distrib.")?.parse().ok()
}

pub(super) fn is_in_run(name: &str) -> bool {
    process_of(name).is_some() || handle_of(name).is_some()
}
