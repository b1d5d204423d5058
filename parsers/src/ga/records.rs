//! What the grammar yields.

/// One access, as a process's trace file has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The process that made it.
    pub process: i32,
    /// The array. The first that is created has -1000.
    pub handle: i32,
    /// The first and last index in the first Fortran dimension, and then in the second.
    pub patch: [i32; 4],
    /// The kind of access; see [`op_name`].
    pub op: i32,
    /// When it began, in microseconds on the process's own clock.
    pub start: i64,
    /// When it ended.
    pub end: i64,
}

pub(super) const OP_NAMES: [&str; 18] = [
    "get",
    "terminate",
    "create",
    "put",
    "accumulate",
    "destroy",
    "duplicate",
    "zero",
    "dot",
    "scatter",
    "gather",
    "scale",
    "copy",
    "add",
    "read_increment",
    "acknowledge",
    "lock",
    "unlock",
];

pub(super) fn op_index(op: i32) -> Option<u32> {
    op.cast_unsigned().checked_sub(1).filter(|&index| (index as usize) < OP_NAMES.len())
}

/// The name of one of GA's own event codes. An application may use others.
pub fn op_name(op: i32) -> Option<&'static str> {
    op_index(op).map(|index| OP_NAMES[index as usize])
}

/// The start or end of an access in a merged file.
pub(super) struct Mark {
    /// The process, handle, patch and op, which the start and the end have in common.
    pub(super) access: [i32; 7],
    pub(super) is_start: bool,
    pub(super) time: i64,
}

/// The head of a `distrib.*` file, whose dimensions are in C order.
pub(super) struct Distribution {
    pub(super) processes: i64,
    pub(super) j_extent: i64,
    pub(super) i_extent: i64,
}
