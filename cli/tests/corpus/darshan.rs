//! Rebuilds the reference's data lines from our tables.

use std::collections::HashMap;
use std::fmt::Write;

use sha2::{Digest, Sha256};
use tracemill::Status;
use tracemill::darshan::Module;
use tracemill::testing::{Harness, Snapshot};
use tracemill_parsers::darshan::counters::{MPI_OPERATIONS, Storage, legacy_counters};

use crate::{Corpus, Row, Test};

pub(crate) const TESTS: &[Test] = &[
    ("darshan::every_counter_and_job_equals_the_reference", counters),
    ("darshan::every_dxt_segment_equals_the_reference", segments),
    ("darshan::every_legacy_counter_equals_the_reference", legacy),
    ("darshan::development_builds_are_never_ok", development_builds),
    ("darshan::every_strategy_gives_the_same_rows", strategies),
];

fn outputs(corpus: &Corpus, kind: &str) -> Vec<Row> {
    let mut outputs = corpus.expected_rows("darshan/MANIFEST.tsv");
    outputs.retain(|output| output["kind"] == kind && output["tool"] != "2.3.1");
    outputs
}

fn data_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn or<'a>(value: &'a str, default: &'a str) -> &'a str {
    if value.is_empty() { default } else { value }
}

fn float(value: &str) -> String {
    format!("{:.6}", or(value, "-1").parse::<f64>().unwrap())
}

fn list(value: &str) -> impl Iterator<Item = (usize, &str)> {
    value.trim_matches(['[', ']']).split_terminator(',').enumerate()
}

/// Collects lines in the layout of `darshan-parser --base`.
#[derive(Default)]
struct Base {
    text: String,
    head: String,
    tail: String,
    /// What the reference prints in place of a stored value, by head and counter.
    misprints: HashMap<(String, String), Row>,
}

impl Base {
    fn record(&mut self, module: Module, rank: &str, id: &str, tail: [&str; 3]) {
        (self.head, self.tail) = (format!("{}\t{rank}\t{id}", module.name()), tail.join("\t"));
    }

    fn file_record(&mut self, module: Module, row: &Row) {
        let mut tail =
            [&row["file_name"], or(&row["mount_point"], "UNKNOWN"), or(&row["fs_type"], "UNKNOWN")];
        let container = row.get("container").map(|container| format!("{}:{container}", row["pool"]));
        let object = row.get("oid_hi").map(|high| format!("{high}.{}", row["oid_lo"]));
        if let Some(container) = &container {
            tail = [object.as_deref().unwrap_or(tail[0]), container, "N/A"];
        } else if module == Module::Bgq {
            tail[0] = or(tail[0], "darshan-bgq-record");
        }
        self.record(module, &row["rank"], &row["record_id"], tail);
    }

    fn line(&mut self, counter: &str, value: &str) {
        writeln!(self.text, "{}\t{counter}\t{}\t{}", self.head, or(value, "-1"), self.tail).unwrap();
    }

    fn counters(&mut self, module: Module, row: &Row) {
        // The reference drops such a record.
        if row.get("POSIX_FOPENS").is_some_and(|opens| or(opens, "0") != "0") {
            return;
        }
        self.file_record(module, row);
        let mut counters: Vec<_> = module
            .counters()
            .iter()
            .filter(|counter| counter.versions.contains(&module.newest_version()))
            .collect();
        counters.retain(|counter| counter.name.starts_with(char::is_uppercase));
        counters.sort_by_key(|counter| counter.name.ends_with("FILE_REC_ID"));
        for counter in counters {
            let value = &row[&counter.name];
            let misprint = (counter.storage == Storage::Float)
                .then(|| self.misprints.remove(&(self.head.clone(), counter.name.clone())));
            match misprint {
                Some(Some(correction)) => {
                    assert_eq!(value.parse::<f64>(), correction["stored_value"].parse(), "{correction:?}");
                    self.line(&counter.name, &correction["reference_prints"]);
                }
                Some(None) => self.line(&counter.name, &float(value)),
                None => self.line(&counter.name, value),
            }
        }
        for (server, count) in row.get("server_counts").into_iter().flat_map(|counts| list(counts)) {
            self.line(&format!("MDHIM_SERVER_{server}"), count);
        }
    }

    fn lustre(&mut self, components: &[Row]) {
        const FLAGS: [&str; 6] = ["stale", "prefrd", "prefwr", "offline", "init", "nosync"];
        self.file_record(Module::Lustre, &components[0]);
        self.line("LUSTRE_NUM_COMPONENTS", &components.len().to_string());
        self.line(
            "LUSTRE_NUM_STRIPES",
            &components.iter().flat_map(|row| list(&row["ost_ids"])).count().to_string(),
        );
        for row in components {
            let prefix = format!("LUSTRE_COMP{}_", row["component"]);
            for name in [
                "STRIPE_SIZE",
                "STRIPE_COUNT",
                "STRIPE_PATTERN",
                "FLAGS",
                "EXT_START",
                "EXT_END",
                "MIRROR_ID",
            ] {
                let value = match (name, row[&format!("LUSTRE_COMP_{name}")].as_str()) {
                    ("STRIPE_PATTERN", "0") => "raid0".to_owned(),
                    ("STRIPE_PATTERN", "2") => "mdt".to_owned(),
                    ("STRIPE_PATTERN", "4") => "raid0,overstriped".to_owned(),
                    ("STRIPE_PATTERN", _) | ("FLAGS", "") => "N/A".to_owned(),
                    ("FLAGS", bits) if bits != "0" => {
                        let set = (0..FLAGS.len()).filter(|bit| bits.parse::<u64>().unwrap() >> bit & 1 == 1);
                        set.map(|bit| FLAGS[bit]).collect::<Vec<_>>().join(",")
                    }
                    (_, value) => value.to_owned(),
                };
                self.line(&format!("{prefix}{name}"), &value);
            }
            self.line(&format!("{prefix}POOL_NAME"), or(&row["pool"], "N/A"));
            list(&row["ost_ids"]).for_each(|(index, id)| self.line(&format!("{prefix}OST_ID_{index}"), id));
        }
    }

    fn heatmap(&mut self, row: &Row, first: &Row) {
        self.record(
            Module::Heatmap,
            &row["rank"],
            &row["record_id"],
            [&format!("heatmap:{}", row["module"]), "UNKNOWN", "UNKNOWN"],
        );
        self.line("HEATMAP_F_BIN_WIDTH_SECONDS", &float(&row["bin_width_s"]));
        for (direction, column) in [("READ", "read_bytes"), ("WRITE", "write_bytes")] {
            let mut bins: Vec<_> = list(&row[column]).map(|(_, bytes)| bytes).collect();
            // The reference forces a record that is one bin off into the first record's shape.
            let usual = list(&first[column]).count();
            if row["bin_width_s"] == first["bin_width_s"] && bins.len().abs_diff(usual) == 1 {
                if bins.len() < usual && direction == "READ" {
                    bins.rotate_right(1);
                    bins[0] = "0";
                }
                bins.resize(usual, "0");
            }
            bins.iter()
                .enumerate()
                .for_each(|(bin, bytes)| self.line(&format!("HEATMAP_{direction}_BIN_{bin}"), bytes));
        }
    }

    fn apmpi(&mut self, ranks: &[Row], called: &[Row]) {
        const COUNTS: [&str; 8] = [
            "CALL_COUNT",
            "TOTAL_BYTES",
            "MSG_SIZE_AGG_0_256",
            "MSG_SIZE_AGG_256_1K",
            "MSG_SIZE_AGG_1K_8K",
            "MSG_SIZE_AGG_8K_256K",
            "MSG_SIZE_AGG_256K_1M",
            "MSG_SIZE_AGG_1M_PLUS",
        ];
        let called: HashMap<_, _> = called.iter().map(|row| ((&row["rank"], &row["op"]), row)).collect();
        self.record(Module::Apmpi, &ranks[0]["header_rank"], &ranks[0]["header_id"], [""; 3]);
        self.line("MPI_TOTAL_COMM_TIME_VARIANCE", &float(&ranks[0]["MPI_TOTAL_COMM_TIME_VARIANCE"]));
        for rank in ranks {
            let value =
                |op: &String, column: &str| called.get(&(&rank["rank"], op)).map_or("0", |row| &row[column]);
            self.record(Module::Apmpi, &rank["rank"], &rank["record_id"], [""; 3]);
            self.line("MPI_PROCESSOR_NAME", &rank["host"]);
            for op in MPI_OPERATIONS.iter() {
                COUNTS[..op.counts.len()]
                    .iter()
                    .for_each(|count| self.line(&format!("{}_{count}", op.name), value(&op.name, count)));
            }
            for op in MPI_OPERATIONS.iter() {
                for time in ["TOTAL_TIME", "MIN_TIME", "MAX_TIME"] {
                    self.line(&format!("{}_{time}", op.name), &float(value(&op.name, time)));
                }
            }
            self.line("MPI_TOTAL_COMM_TIME", &float(&rank["MPI_TOTAL_COMM_TIME"]));
        }
    }

    fn apxc(&mut self, routers: &[Row]) {
        let job = &routers[0];
        self.record(Module::Apxc, &job["header_rank"], &job["header_id"], [""; 3]);
        for (counter, column) in [("GROUPS", "GROUPS"), ("CHASSIS", "CHASSIS_COUNT"), ("BLADES", "BLADES")] {
            self.line(&format!("APXC_{counter}"), &job[&format!("APXC_{column}")]);
        }
        for (mode, unknown) in [("APXC_MEMORY_MODE", "MM_UNKNOWN"), ("APXC_CLUSTER_MODE", "CM_UNKNOWN")] {
            self.line(mode, if job[mode] == "0" { unknown } else { &job[mode] });
            self.line(&format!("{mode}_CONSISTENT"), "1");
        }
        self.line("APXC_APPLICATION_ID", &job["APXC_APPLICATION_ID"]);
        for router in routers {
            self.record(Module::Apxc, &router["rank"], &router["record_id"], [""; 3]);
            for column in
                Module::Apxc.table().columns().iter().skip_while(|column| column.name() != "APXC_GROUP")
            {
                self.line(column.name(), &router[column.name()]);
            }
        }
    }

    fn log(&mut self, log: &Snapshot) {
        for &module in Module::ALL.iter().filter(|module| !module.name().starts_with("DXT")) {
            let rows = log.rows(module.table().name());
            match module {
                _ if rows.is_empty() => {}
                Module::Lustre => {
                    rows.chunk_by(|_, next| next["component"] != "1").for_each(|layout| self.lustre(layout))
                }
                Module::Heatmap => rows.iter().for_each(|row| self.heatmap(row, &rows[0])),
                Module::Apmpi => self.apmpi(&log.rows("darshan_apmpi_ranks"), &rows),
                Module::Apxc => self.apxc(&rows),
                _ => rows.iter().for_each(|row| self.counters(module, row)),
            }
        }
    }
}

fn check_job(name: &str, log: &Snapshot, reference: &str) {
    let stated =
        |key: &str| -> Vec<_> { reference.lines().filter_map(|line| line.strip_prefix(key)).collect() };
    let job = &log.rows("darshan_jobs")[0];
    for (key, column) in [("# uid: ", "uid"), ("# jobid: ", "job_id"), ("# nprocs: ", "nprocs")] {
        assert_eq!(stated(key), [&job[column]], "{name}");
    }
    match job["run_time_s"].parse::<f64>() {
        Ok(seconds) => assert_eq!(stated("# run time: "), [format!("{seconds:.4}")], "{name}"),
        Err(_) => assert_eq!(stated("# end_time: "), ["0"], "{name}"),
    }
    let mut mounts: Vec<_> = log
        .rows("darshan_mounts")
        .iter()
        .map(|row| format!("{}\t{}", row["mount_point"], row["fs_type"]))
        .collect();
    mounts.sort_by_key(|mount| std::cmp::Reverse(mount.find('\t')));
    assert_eq!(stated("# mount entry:\t"), mounts, "{name}");
    // Without mounts, the reference loses the command line.
    assert!(mounts.is_empty() || stated("# exe: ") == [&job["exe"]], "{name}");
    let metadata: Vec<_> =
        log.rows("darshan_metadata").iter().map(|row| format!("{} = {}", row["key"], row["value"])).collect();
    assert_eq!(stated("# metadata: "), metadata, "{name}");
}

fn counters(corpus: &Corpus) {
    let (outputs, corrections) = (outputs(corpus, "base"), corpus.expected_rows("darshan/CORRECTIONS.tsv"));
    assert!(outputs.len() >= 150);
    for output in outputs {
        let name = &output["log"];
        let log = corpus.snapshot(format!("darshan/{name}"));
        assert_eq!(log.report.has_damage(), name.contains("unknown-module"), "{:?}", log.report.damaged);
        check_job(name, &log, &corpus.expected(&format!("darshan/{name}.perf.txt.xz")));

        let key = |row: &Row| {
            (format!("{}\t{}\t{}", row["module"], row["rank"], row["record_id"]), row["counter"].clone())
        };
        let misprints =
            corrections.iter().filter(|row| row["log"] == *name).map(|row| (key(row), row.clone())).collect();
        let mut base = Base { misprints, ..Base::default() };
        base.log(&log);
        assert!(base.misprints.is_empty(), "{name}: {:?}", base.misprints);
        if output["text_stored"] == "no" {
            assert_eq!(format!("{:x}", Sha256::digest(&base.text)), output["data_sha256"], "{name}");
            continue;
        }
        let mut reference = corpus.expected(&format!("darshan/{name}.base.txt.xz"));
        if name.contains("unknown-module") {
            // The reference takes `/data` for the mount of `/data2/...`.
            let mend = |line: &str| match line.rsplitn(3, '\t').nth(2).filter(|_| line.contains("\t/data2/"))
            {
                Some(record) => format!("{record}\t/\text4\n"),
                None => format!("{line}\n"),
            };
            reference = data_lines(&reference).map(mend).collect();
        }
        assert_same_lines(name, base.text.lines(), data_lines(&reference));
    }
}

fn assert_same_lines<T: PartialEq + std::fmt::Debug>(
    name: &str,
    mut ours: impl Iterator<Item = T>,
    reference: impl Iterator<Item = T>,
) {
    reference.for_each(|line| assert_eq!(ours.next(), Some(line), "{name}"));
    assert_eq!(ours.next(), None, "{name}");
}

fn segments(corpus: &Corpus) {
    let outputs = outputs(corpus, "dxt");
    assert_eq!(outputs.len(), 44);
    for name in outputs.iter().map(|output| &output["log"]) {
        let log = corpus.snapshot(format!("darshan/{name}"));
        let reference = corpus.expected(&format!("darshan/{name}.dxt.txt.xz"));
        let mut rows = csv::Reader::from_reader(log.tables["darshan_dxt"].as_bytes());
        let ours = rows.records().map(Result::unwrap).map(|row| {
            let [_, _, module, id, rank, file, host, op, offset, length, start, end, thread] =
                row.iter().collect::<Vec<_>>()[..]
            else {
                panic!("{row:?}")
            };
            let [start, end] = [start, end].map(|time| time.parse::<f64>().unwrap());
            format!(
                "{id}, file_name: {file} {host} X_{} {rank} {op} {} {length} {start:.4} {end:.4} {thread}",
                module.replace('-', ""),
                or(offset, "-1")
            )
        });
        let (mut file, mut host) = ("", "");
        let theirs = reference.lines().filter_map(|line| {
            file = line.strip_prefix("# DXT, file_id: ").unwrap_or(file);
            host = line.split_once(", hostname: ").map_or(host, |(_, host)| host);
            let fields: Vec<_> = data_lines(line)
                .next()?
                .split_whitespace()
                .take_while(|field| !field.starts_with('['))
                .collect();
            let thread = fields.get(8).copied().filter(|&thread| thread != "N/A").unwrap_or("");
            Some(format!("{file} {host} {} {} {thread}", fields[..3].join(" "), fields[4..8].join(" ")))
        });
        assert_same_lines(name, ours, theirs);
        let counts = log
            .rows("darshan_dxt_records")
            .into_iter()
            .map(|row| format!("{}, read_count: {}", row["write_count"], row["read_count"]));
        assert_same_lines(
            name,
            counts,
            reference.lines().filter_map(|line| Some(line.strip_prefix("# DXT, write_count: ")?.to_owned())),
        );
    }
}

fn legacy(corpus: &Corpus) {
    let mut outputs = corpus.expected_rows("darshan/MANIFEST.tsv");
    outputs.retain(|output| output["kind"] == "base" && output["tool"] == "2.3.1");
    assert_eq!(outputs.len(), 42);
    for output in outputs {
        let name = &output["log"];
        let log = corpus.snapshot(format!("darshan/{name}"));
        assert_eq!(log.report.ok, 1, "{:?}", log.report.damaged);
        let (job, reference) =
            (&log.rows("darshan_jobs")[0], corpus.expected(&format!("darshan/{name}.perf.txt.xz")));
        let run_time = job["run_time_s"].trim_end_matches(".0");
        for line in [
            format!("exe: {}", job["exe"]),
            format!("uid: {}", job["uid"]),
            format!("nprocs: {}", job["nprocs"]),
            format!("run time: {run_time}"),
        ] {
            assert!(reference.contains(&format!("# {line}\n")), "{name}: {line}");
        }
        let version = log.rows("sources")[0]["format_version"].replace('.', "").parse().unwrap();
        let mut text = String::new();
        for row in log.rows("darshan_legacy") {
            let tail = format!(
                "...{}\t{}\t{}",
                row["file_name"],
                or(&row["mount_point"], "UNKNOWN"),
                or(&row["fs_type"], "UNKNOWN")
            );
            for counter in legacy_counters() {
                // The reference prints 0 for a counter that the version lacks.
                let value =
                    or(&row[&counter.name], if counter.versions.contains(&version) { "-1" } else { "0" });
                let value = if counter.storage == Storage::Float { float(value) } else { value.to_owned() };
                writeln!(text, "{}\t{}\t{}\t{value}\t{tail}", row["rank"], row["record_id"], counter.name)
                    .unwrap();
            }
        }
        if output["text_stored"] == "no" {
            assert_eq!(format!("{:x}", Sha256::digest(&text)), output["data_sha256"], "{name}");
        } else {
            assert_same_lines(
                name,
                text.lines(),
                data_lines(&corpus.expected(&format!("darshan/{name}.base.txt.xz"))),
            );
        }
    }
}

fn development_builds(corpus: &Corpus) {
    let odd = corpus.snapshot("darshan/odd");
    assert_eq!((odd.report.ok, odd.report.skipped, odd.report.damaged.len()), (0, 0, 15));
    for source in &odd.report.damaged {
        assert!(
            source.diagnostics.iter().all(|problem| problem.part.is_some() && problem.offset.is_some()),
            "{source:?}"
        );
        assert!(source.path.ends_with(".gz") || source.status == Status::Partial, "{source:?}");
    }
    assert!(odd.rows("darshan_jobs").iter().all(|job| job["nprocs"].parse::<u64>().unwrap() <= 4096));
    // These hold other modules' records, or records of another size.
    for table in ["darshan_daos", "darshan_lustre", "darshan_apmpi_ranks", "darshan_legacy"] {
        assert_eq!(odd.rows(table), [], "{table}");
    }
    assert_eq!(["darshan_posix", "darshan_pnetcdf_file"].map(|table| odd.rows(table).len()), [25, 1]);
}

fn strategies(corpus: &Corpus) {
    for log in [
        "pydarshan/sample-badost.darshan",
        "derived/convert-bzip2-hdf5_dxt.darshan",
        "derived/runtime-mmap-killed.darshan",
        "examples/snyder_ior-DFS_id4681120-53379_5-8-15060-3270540599978592154_1.darshan",
        "workflow/worker_0.darshan",
        "legacy/harms_IOR_id350665_2-8-78651_12.darshan.gz",
    ] {
        assert_eq!(Harness::new(corpus.input("darshan").join(log)).check_strategies().report.ok, 1);
    }
    for log in [
        "examples/mpi-io-test.darshan",
        "derived/uncompressed-ior_hdf5_example.darshan",
        "odd/MPI_File_write.darshan",
        "codes/example.darshan.gz",
    ] {
        Harness::new(corpus.input("darshan").join(log)).check();
    }
}
