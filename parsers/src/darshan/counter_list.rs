//! The vocabulary in which the catalog lists counters: groups that several modules share.

use std::ops::{Range, RangeInclusive};

use super::counter::Rule::{Earliest, Key, Last, Max, SizeOfSlowest, Spread, Sum, TopFour};
use super::counter::{Counter, Rule, SIZE_BINS, Storage};

const TOP_FOUR: RangeInclusive<u32> = 1..=4;
const DIMENSIONS: RangeInclusive<u32> = 1..=5;

/// A module's counters, as they are being listed.
pub(super) struct List {
    prefix: &'static str,
    pub(super) counters: Vec<Counter>,
    /// The counters of the latest call, to which `since` and `until` apply.
    latest: Range<usize>,
}

impl List {
    pub(super) fn new(prefix: &'static str) -> Self {
        Self { prefix, counters: Vec::new(), latest: 0..0 }
    }

    /// Adds the counters in `names`, which spaces separate. `{}` in the description stands for the
    /// name in lower case. Names that start with `F_` are floats.
    pub(super) fn add(mut self, rule: Rule, names: &str, description: &str) -> Self {
        let first = self.counters.len();
        for name in names.split(' ') {
            let is_float = name.starts_with("F_");
            self.counters.push(Counter {
                name: format!("{}{name}", self.prefix),
                short_name: name.to_owned(),
                storage: if is_float { Storage::Float } else { Storage::Integer },
                rule,
                versions: 0..=u32::MAX,
                never_negative: if is_float { !name.contains("VARIANCE") } else { name.contains("BYTES") },
                description: description.replace("{}", &name.to_lowercase().replace('_', " ")),
            });
        }
        self.latest = first..self.counters.len();
        self
    }

    /// Makes everything that `add` adds the latest counters.
    fn group(self, add: impl FnOnce(Self) -> Self) -> Self {
        let first = self.counters.len();
        let list = add(self);
        Self { latest: first..list.counters.len(), ..list }
    }

    fn amend(mut self, change: impl Fn(&mut Counter)) -> Self {
        self.counters[self.latest.clone()].iter_mut().for_each(change);
        self
    }

    pub(super) fn since(self, version: u32) -> Self {
        self.amend(|counter| counter.versions = version..=u32::MAX)
    }

    pub(super) fn until(self, version: u32) -> Self {
        self.amend(|counter| counter.versions = 0..=version)
    }

    pub(super) fn stored_as(self, storage: Storage) -> Self {
        self.amend(|counter| counter.storage = storage)
    }

    /// A field that Darshan does not list as a counter, and so has no prefix.
    pub(super) fn key(self, name: &str, storage: Storage, description: &str) -> Self {
        self.add(Key, name, description).stored_as(storage).amend(|counter| counter.name = name.to_owned())
    }

    pub(super) fn count(self, names: &str) -> Self {
        self.add(Sum, names, "Number of {}.")
    }

    pub(super) fn calls(self, names: &str) -> Self {
        self.add(Sum, names, "Calls of the kind \"{}\".")
    }

    pub(super) fn bytes(self, names: &str) -> Self {
        self.add(Sum, names, "Total {}.")
    }

    pub(super) fn highest_offsets(self) -> Self {
        self.add(Max, "MAX_BYTE_READ", "Highest offset read.").add(
            Max,
            "MAX_BYTE_WRITTEN",
            "Highest offset written.",
        )
    }

    pub(super) fn switches(self) -> Self {
        self.add(Sum, "RW_SWITCHES", "Changes between reading and writing.")
    }

    pub(super) fn sizes_of_slowest(self) -> Self {
        self.group(|list| {
            list.add(SizeOfSlowest, "MAX_READ_TIME_SIZE", "Bytes of the slowest read.").add(
                SizeOfSlowest,
                "MAX_WRITE_TIME_SIZE",
                "Bytes of the slowest write.",
            )
        })
    }

    /// Two histograms. `{}` in `pattern` stands for `READ` and then `WRITE`.
    pub(super) fn histograms(mut self, pattern: &str, measure: &str) -> Self {
        for (direction, operations) in [("READ", "Reads"), ("WRITE", "Writes")] {
            for bin in SIZE_BINS {
                let range = bin.replace("_PLUS", " and more").replace('_', " to ");
                let description = format!(
                    "{operations} with {measure} of {range} bytes (upper bound included; 1K is 1,024)."
                );
                self = self.add(Sum, &format!("{}_{bin}", pattern.replace("{}", direction)), &description);
            }
        }
        self
    }

    fn numbered(mut self, pattern: &str, description: &str) -> Self {
        for n in TOP_FOUR.map(|n| n.to_string()) {
            self = self.add(TopFour, &pattern.replace('#', &n), &description.replace('#', &n));
        }
        self
    }

    pub(super) fn common_strides(self) -> Self {
        self.numbered("STRIDE#_STRIDE", "Most common stride number #, in bytes.")
            .numbered("STRIDE#_COUNT", "Occurrences of stride number #.")
    }

    fn common_access_counts(self) -> Self {
        self.numbered("ACCESS#_COUNT", "Occurrences of access number #.")
    }

    pub(super) fn common_accesses(self) -> Self {
        self.numbered("ACCESS#_ACCESS", "Most common access size number #, in bytes.").common_access_counts()
    }

    pub(super) fn common_shapes(mut self) -> Self {
        for n in TOP_FOUR {
            self = self.add(
                TopFour,
                &format!("ACCESS{n}_ACCESS"),
                &format!("Bytes of most common access number {n}."),
            );
            for (part, meaning) in [("LENGTH", "Length"), ("STRIDE", "Stride")] {
                for d in DIMENSIONS {
                    let description = format!(
                        "{meaning} of access number {n} in dimension {d}, from the fastest changing."
                    );
                    self = self.add(TopFour, &format!("ACCESS{n}_{part}_D{d}"), &description);
                }
            }
        }
        self.common_access_counts()
    }

    fn spread(self, names: &str, description: &str) -> Self {
        self.add(Spread, names, &format!("{description} Meaningful only at rank -1."))
    }

    pub(super) fn extreme_ranks(self) -> Self {
        self.group(|list| {
            list.spread("FASTEST_RANK", "The rank that spent least time on the file.")
                .spread("FASTEST_RANK_BYTES", "Bytes that the fastest rank moved.")
                .spread("SLOWEST_RANK", "The rank that spent most time on the file.")
                .spread("SLOWEST_RANK_BYTES", "Bytes that the slowest rank moved.")
        })
    }

    pub(super) fn extreme_times(self) -> Self {
        self.group(|list| {
            list.spread("F_FASTEST_RANK_TIME", "Seconds of the fastest rank.")
                .spread("F_SLOWEST_RANK_TIME", "Seconds of the slowest rank.")
        })
    }

    pub(super) fn variances(self) -> Self {
        self.group(|list| {
            list.spread("F_VARIANCE_RANK_TIME", "Variance of the ranks' seconds.")
                .spread("F_VARIANCE_RANK_BYTES", "Variance of the ranks' bytes.")
        })
    }

    /// Counters named by `pattern` for each of `operations`, where `{}` is the operation.
    pub(super) fn per_operation(
        self,
        rule: Rule,
        operations: &str,
        pattern: &str,
        description: &str,
    ) -> Self {
        let add = |list: Self, operation: &str| {
            let words = operation.to_lowercase().replace('_', " ");
            list.add(rule, &pattern.replace("{}", operation), &description.replace("{}", &words))
        };
        self.group(|list| operations.split(' ').fold(list, add))
    }

    pub(super) fn starts(self, operations: &str) -> Self {
        let description = "Seconds into the job when the first {} began; 0 if there was none.";
        self.per_operation(Earliest, operations, "F_{}_START_TIMESTAMP", description)
    }

    pub(super) fn ends(self, operations: &str) -> Self {
        let description = "Seconds into the job when the last {} ended; 0 if there was none.";
        self.per_operation(Max, operations, "F_{}_END_TIMESTAMP", description)
    }

    pub(super) fn durations(self, operations: &str) -> Self {
        self.per_operation(
            Sum,
            operations,
            "F_{}_TIME",
            "Seconds in {} operations, added over the ranks of a shared record.",
        )
    }

    pub(super) fn slowest_operations(self) -> Self {
        self.per_operation(Max, "READ WRITE", "F_MAX_{}_TIME", "Seconds of the slowest {}.")
    }

    /// The 15 times that most modules share. Two of them came with `complete_since`.
    pub(super) fn times(self, complete_since: u32) -> Self {
        self.starts("OPEN READ WRITE")
            .starts("CLOSE")
            .since(complete_since)
            .ends("OPEN")
            .since(complete_since)
            .ends("READ WRITE CLOSE")
            .durations("READ WRITE META")
            .slowest_operations()
            .extreme_times()
    }

    pub(super) fn access_pattern(self) -> Self {
        self.add(
            Sum,
            "CONSEC_READS CONSEC_WRITES",
            "Number of {}: those that start where the previous one ended.",
        )
        .add(Sum, "SEQ_READS SEQ_WRITES", "Number of {}: those at a higher offset than the previous one.")
        .switches()
        .add(Sum, "MEM_NOT_ALIGNED", "Accesses whose buffer was not aligned.")
        .add(Last, "MEM_ALIGNMENT", "The alignment of buffers that was checked for, in bytes.")
        .add(Sum, "FILE_NOT_ALIGNED", "Accesses whose offset was not aligned.")
        .add(Last, "FILE_ALIGNMENT", "The alignment of offsets that was checked for, in bytes.")
    }

    pub(super) fn mpi_transfers(self) -> Self {
        self.calls("INDEP_OPENS COLL_OPENS INDEP_READS INDEP_WRITES COLL_READS COLL_WRITES")
            .calls("SPLIT_READS SPLIT_WRITES NB_READS NB_WRITES SYNCS")
    }

    pub(super) fn mode(self) -> Self {
        self.add(Last, "MODE", "The mode that the file was last opened with.")
    }

    pub(super) fn file_id(self) -> Self {
        self.add(Key, "FILE_REC_ID", "The `record_id` of the file that holds it; 0 if unknown.")
            .stored_as(Storage::Id)
    }

    pub(super) fn container(self) -> Self {
        self.key("pool", Storage::Uuid, "The UUID of the pool.").key(
            "container",
            Storage::Uuid,
            "The UUID of the container.",
        )
    }
}
