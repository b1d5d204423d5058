//! For each rule, a written log that raises it, and a near miss that does not. Every job takes an hour.

use tracemill::darshan::Module::{self, MpiIo, Posix, Stdio};
use tracemill::diagnose::{Diagnosis, Examiner, Rules, Severity};
use tracemill_benches::darshan::{deflate, with_names};
use tracemill_parsers::darshan::counters::Storage;

use crate::*;

const KIB: f64 = 1024.0;
const MIB: f64 = 1024.0 * KIB;
const GIB: f64 = 1024.0 * MIB;
const SHARED: i64 = -1;
/// Files from this id on lie on NFS.
const ON_NFS: u64 = 1 << 20;

#[derive(Clone, Default)]
pub(crate) struct Log {
    ranks: u64,
    names: Vec<u8>,
    modules: [Vec<u8>; 4],
}

impl Log {
    pub(crate) fn of(ranks: u64) -> Self {
        Self { ranks, ..Self::default() }
    }

    /// The counters that are not named are 0.
    pub(crate) fn with(mut self, module: Module, file: u64, rank: i64, counters: &[(&str, f64)]) -> Self {
        let stored =
            || module.counters().iter().filter(|counter| counter.versions.contains(&module.newest_version()));
        assert!(
            counters.iter().all(|(name, _)| stored().any(|counter| counter.short_name == *name)),
            "{counters:?}"
        );
        let words = stored().map(|counter| {
            let value = counters
                .iter()
                .find(|(name, _)| *name == counter.short_name)
                .map_or(0.0, |&(_, value)| value);
            if counter.storage == Storage::Float { value.to_bits() } else { value as u64 }
        });
        let place = [Posix, MpiIo, Stdio].iter().position(|&known| known == module).unwrap();
        self.modules[place]
            .extend([file, rank.cast_unsigned()].into_iter().chain(words).flat_map(u64::to_le_bytes));
        self.names.extend(
            file.to_le_bytes()
                .into_iter()
                .chain(format!("/{}/f{file}\0", if file < ON_NFS { "scratch" } else { "home" }).bytes()),
        );
        self
    }

    fn striped(mut self, file: u64, targets: &[u64]) -> Self {
        let head = [file, 0, 64, 1, 0, 1 << 20, targets.len() as u64];
        self.modules[3].extend(head.iter().chain(targets).flat_map(|word| word.to_le_bytes()));
        self
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        const SLOTS: [(usize, u32); 4] = [(1, 4), (2, 3), (9, 2), (8, 1)];
        let modules = SLOTS.into_iter().zip(&self.modules).filter(|(_, records)| !records.is_empty());
        with_names(
            self.ranks,
            &deflate(&self.names),
            &Vec::from_iter(modules.map(|(slot, records)| (slot, deflate(records)))),
        )
    }

    pub(crate) fn diagnose(&self, rules: Rules) -> Diagnosis {
        let mut all = Vec::new();
        let keep = |some: &[Diagnosis]| {
            all.extend_from_slice(some);
            Ok(())
        };
        Examiner::default()
            .rules(rules)
            .diagnose(Scan::new([Input::bytes("a.darshan", self.bytes())]), keep)
            .unwrap();
        all.remove(0)
    }
}

/// The log of the first value has this bound, and that of the second is diagnosed without the finding.
#[track_caller]
fn check(code: &str, bound: f64, values: [f64; 2], log: impl Fn(f64) -> Log) {
    let [hit, miss] = values.map(|value| log(value).diagnose(Rules::default()));
    let found = |diagnosis: &Diagnosis| {
        diagnosis.findings.iter().find(|finding| finding.code == code).map(|finding| finding.bound_s)
    };
    assert_eq!(
        (found(&hit), found(&miss), &miss.refusal),
        (Some(bound), None, &None),
        "{code}: {:?}",
        hit.findings
    );
}

fn alone(module: Module, counters: &[(&str, f64)]) -> Log {
    Log::of(1).with(module, 1, 0, counters)
}

pub(crate) fn small_writes(calls: f64) -> Log {
    alone(
        Posix,
        &[
            ("WRITES", calls),
            ("SEQ_WRITES", calls),
            ("CONSEC_WRITES", calls),
            ("BYTES_WRITTEN", calls * KIB),
            ("F_WRITE_TIME", 900.0),
        ],
    )
}

#[test]
fn the_size_and_order_of_accesses() {
    check("small-writes", 900.0, [1000.0, 999.0], small_writes);
    check("small-reads", 90.0, [100.0 * KIB, 101.0 * KIB], |size| {
        alone(Posix, &[("READS", 1e3), ("BYTES_READ", 1e3 * size), ("F_READ_TIME", 90.0)])
    });
    check("random-access", 90.0, [7499.0, 7500.0], |sequential| {
        alone(
            Posix,
            &[
                ("OPENS", 1.0),
                ("WRITES", 1e4),
                ("SEQ_WRITES", sequential),
                ("BYTES_WRITTEN", 1e9),
                ("F_WRITE_TIME", 90.0),
            ],
        )
    });
    check("strided-access", 90.0, [2500.0, 2501.0], |consecutive| {
        alone(
            Posix,
            &[
                ("READS", 1e4),
                ("SEQ_READS", 1e4),
                ("CONSEC_READS", consecutive),
                ("BYTES_READ", 1e7),
                ("F_READ_TIME", 90.0),
            ],
        )
    });
    check("frequent-sync", 90.0, [MIB, MIB + 1.0], |each| {
        alone(Stdio, &[("FLUSHES", 100.0), ("BYTES_WRITTEN", 100.0 * each), ("F_WRITE_TIME", 90.0)])
    });
    check("repeated-reads", 90.0, [2.0, 1.9], |times| {
        alone(Posix, &[("BYTES_READ", times * GIB), ("MAX_BYTE_READ", GIB - 1.0), ("F_READ_TIME", 90.0)])
    });
    check("misaligned-writes", 60.0, [500.0, 499.0], |off| {
        let counters = [
            ("WRITES", 1e3),
            ("BYTES_WRITTEN", 1e9),
            ("FILE_ALIGNMENT", MIB),
            ("FILE_NOT_ALIGNED", off),
            ("F_WRITE_TIME", 90.0),
            ("F_SLOWEST_RANK_TIME", 60.0),
        ];
        Log::of(2).with(Posix, 1, SHARED, &counters)
    });
}

#[test]
fn mpi_io() {
    check("independent-mpiio", 90.0, [8.0, 7.0], |ranks| {
        Log::of(ranks as u64).with(
            MpiIo,
            1,
            SHARED,
            &[("INDEP_WRITES", 100.0), ("BYTES_WRITTEN", GIB), ("F_WRITE_TIME", 90.0)],
        )
    });
    let sieved = |reads| {
        let below = [("READS", reads), ("BYTES_READ", 1e6), ("WRITES", 4e3), ("F_READ_TIME", 90.0)];
        alone(Posix, &below).with(MpiIo, 1, 0, &[("INDEP_WRITES", 1.0), ("F_WRITE_TIME", 200.0)])
    };
    check("read-modify-write", 90.0, [1000.0, 999.0], sieved);
    assert!(
        sieved(1000.0)
            .diagnose(Rules::default())
            .findings
            .iter()
            .all(|finding| !finding.code.ends_with("reads"))
    );
    check("collective-wait", 100.0, [100.0, 101.0], |below| {
        let above = [("COLL_WRITES", 8.0), ("BYTES_WRITTEN", GIB), ("F_WRITE_TIME", 200.0)];
        Log::of(2).with(MpiIo, 1, SHARED, &above).with(
            Posix,
            1,
            0,
            &[("BYTES_WRITTEN", GIB), ("F_WRITE_TIME", below)],
        )
    });
    check("repeated-reads", 90.0, [1.25, 1.2], |times| {
        let below = [("BYTES_READ", GIB), ("MAX_BYTE_READ", GIB)];
        alone(Posix, &below).with(
            MpiIo,
            1,
            0,
            &[("COLL_READS", 2.0), ("BYTES_READ", times * GIB), ("F_READ_TIME", 90.0)],
        )
    });
}

#[test]
fn lustre() {
    check("slow-target", 400.0, [400.0, 399.0], |slow| {
        (0..24).fold(Log::of(24), |log, file| {
            let counters =
                [("BYTES_WRITTEN", GIB), ("F_WRITE_TIME", if file % 8 == 5 { slow } else { 100.0 })];
            log.with(Posix, 1 + file, file as i64, &counters).striped(1 + file, &[file % 8])
        })
    });
    check("single-stripe", 90.0, [1.0, 2.0], |stripes| {
        Log::of(8)
            .with(Posix, 1, SHARED, &[("BYTES_WRITTEN", GIB), ("F_WRITE_TIME", 90.0)])
            .striped(1, &[3, 4][..stripes as usize])
    });
}

#[test]
fn single_ranks() {
    let ranks = |loads: [[f64; 2]; 4]| {
        (0..).zip(loads).fold(Log::of(4), |log, (rank, [bytes, time])| {
            log.with(Posix, 1, rank, &[("BYTES_WRITTEN", bytes), ("F_WRITE_TIME", time)])
        })
    };
    check("one-rank-io", 90.0, [9.0, 8.9], |times| {
        ranks([[GIB, 1.0], [times * GIB, 90.0], [GIB, 1.0], [GIB, 1.0]])
    });
    check("straggler", 200.0, [300.0, 299.0], |time| {
        ranks([[GIB, 100.0], [GIB, 100.0], [GIB, time], [GIB, 100.0]])
    });
    check("straggler", 200.0, [1.5, 1.6], |times| {
        let counters = [
            ("BYTES_WRITTEN", 4.0 * GIB),
            ("F_WRITE_TIME", 400.0),
            ("F_SLOWEST_RANK_TIME", 300.0),
            ("SLOWEST_RANK_BYTES", times * GIB),
        ];
        Log::of(4).with(Posix, 1, SHARED, &counters)
    });
}

#[test]
fn metadata() {
    check("needless-seeks", 90.0, [2000.0, 1999.0], |seeks| {
        alone(Posix, &[("SEEKS", seeks), ("READS", 1e3), ("F_META_TIME", 90.0)])
    });
    check("repeated-opens", 90.0, [500.0, 499.0], |stats| {
        alone(Posix, &[("OPENS", 500.0), ("STATS", stats), ("F_META_TIME", 90.0)])
    });
    check("many-files", 125.0, [1000.0, 999.0], |files| {
        (1..=files as u64)
            .fold(Log::of(1), |log, file| log.with(Stdio, file, 0, &[("OPENS", 1.0), ("F_META_TIME", 0.125)]))
    });
    check("slow-metadata", 90.0, [90.0, 91.0], |writing| {
        alone(Posix, &[("F_WRITE_TIME", writing), ("F_META_TIME", 90.0)])
    });
}

#[test]
fn the_way_of_bulk_data() {
    check("bulk-stdio", 90.0, [256.0, 255.0], |size| {
        alone(Stdio, &[("BYTES_WRITTEN", size * MIB), ("F_WRITE_TIME", 90.0)])
    });
    check("nfs-data", 90.0, [ON_NFS as f64, 1.0], |file| {
        Log::of(2).with(
            Posix,
            file as u64,
            0,
            &[("BYTES_READ", GIB), ("MAX_BYTE_READ", GIB), ("F_READ_TIME", 90.0)],
        )
    });
}

#[test]
fn the_notes() {
    let notes = |log: &Log| Vec::from_iter(log.diagnose(Rules::default()).notes.iter().map(|note| note.code));
    let heavy = |time| alone(Posix, &[("BYTES_WRITTEN", GIB), ("F_WRITE_TIME", time)]);
    assert_eq!(
        [notes(&heavy(720.0)), notes(&heavy(719.0)), notes(&small_writes(1e3))],
        [vec!["io-bound"], vec![], vec![]]
    );
    let beside = |time| small_writes(1e3).with(Posix, 2, 0, &[("F_READ_TIME", time)]);
    for (time, severity, expected) in
        [(3062.0, Severity::Low, vec!["partial-log"]), (3060.0, Severity::High, vec![])]
    {
        assert_eq!(
            (beside(time).diagnose(Rules::default()).findings[0].severity, notes(&beside(time))),
            (severity, expected)
        );
    }
}
