//! What a plugin or a sink of another crate can do.

use std::collections::BTreeSet;
use std::error::Error as _;
use std::ops::ControlFlow;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use tracemill::arrow_array::RecordBatch;
use tracemill::plugin::{AnyLimit, Claim, Format, Incremental, OwnLimit, Source, Unit, Verdict, table, unit};
use tracemill::{BuiltIn, Chunk, Dataset, Fold, Needs, Result, Selection, Sink, SourceInfo, Table};

use crate::*;

table! {
    /// One row per byte.
    static BYTES in bytes = "bytes" {
        /// Its place.
        place: Int64;
    }
}

const LENGTH: AnyLimit = AnyLimit::Own(&OwnLimit::new("length", 8, "bytes in a file"));

/// Makes a unit of each byte.
#[derive(Default)]
struct Bytes {
    /// How many units have begun. If there is one, each unit waits for a second.
    meeting: Option<Arc<(Mutex<u32>, Condvar)>>,
}

fn meet((count, changed): &(Mutex<u32>, Condvar)) {
    let mut count = count.lock().unwrap();
    *count += 1;
    changed.notify_all();
    let waited = changed.wait_timeout_while(count, Duration::from_secs(30), |count| *count < 2).unwrap().1;
    assert!(!waited.timed_out(), "nothing ran beside this");
}

impl Format for Bytes {
    fn name(&self) -> &str {
        "bytes"
    }

    fn tables(&self) -> &[Table] {
        std::slice::from_ref(&BYTES)
    }

    fn limits(&self) -> &[AnyLimit] {
        &[LENGTH]
    }

    fn detect(&self, _: &str, prefix: &[u8]) -> Option<Claim> {
        prefix.starts_with(b"@").then_some(Claim::Content)
    }

    fn open(&self, source: Source) -> Box<dyn Unit> {
        let meeting = self.meeting.clone();
        unit(move |out| {
            let length = source.file().open(out)?.len();
            out.limits().check(LENGTH, length)?;
            let of_byte = |place: i64| {
                let meeting = meeting.clone();
                unit(move |out| {
                    if let Some(meeting) = &meeting {
                        meet(meeting);
                    }
                    bytes::row(out, bytes::Values { place });
                    Ok(Vec::new())
                })
            };
            Ok((0..length as i64).map(of_byte).collect())
        })
    }
}

#[test]
fn a_format_s_own_limit_names_itself_and_can_be_raised() {
    let scan = || Scan::new([Input::bytes("a", "@123456789")]).with_format(Bytes::default());
    assert_verdict(&Snapshot::of(scan()).unwrap(), "failed", "the limit `length` of 8");
    assert_eq!(Snapshot::of(scan().limit_named("length", 10).unwrap()).unwrap().rows("bytes").len(), 10);
    assert!(scan().limit_named("lenght", 10).unwrap_err().to_string().contains("did you mean `length`"));
}

#[test]
fn with_the_small_windows_of_the_harness_a_tiny_source_is_split_between_threads() {
    let format = Bytes { meeting: Some(Arc::default()) };
    let scan = Scan::new([Input::bytes("a", "@1234567")]).with_format(format).window_bytes(16).threads(3);
    let found = Snapshot::of(scan).unwrap();
    assert_eq!((verdict(&found).0.as_str(), found.rows("bytes").len()), ("ok", 8));
}

/// Ends a source only while another is being ended too.
#[derive(Default)]
struct Together((Mutex<u32>, Condvar));

impl Fold for Together {
    type Part = usize;
    type Output = usize;

    fn needs(&self) -> Result<Vec<Selection>> {
        Ok(vec![BYTES.all()])
    }

    fn fold(&self, count: &mut usize, _: &Table, rows: &RecordBatch) -> Result<()> {
        *count += rows.num_rows();
        Ok(())
    }

    fn end(&self, count: usize, _: &SourceInfo) -> Result<usize> {
        meet(&self.0);
        Ok(count)
    }
}

#[test]
fn sources_of_several_chunks_are_folded_side_by_side_and_given_in_order() {
    let inputs = [Input::bytes("a", "@1234"), Input::bytes("b", "@12")];
    let (scan, mut found) =
        (Scan::new(inputs).with_format(Bytes::default()).window_bytes(4).threads(8), Vec::new());
    let take = |source: SourceInfo, count| {
        found.push(format!("{} {count}", source.path));
        Ok(())
    };
    scan.for_each(Together::default(), take).unwrap();
    assert_eq!(found, ["a 5", "b 3"]);
}

#[derive(Clone, Default)]
struct Seen(BTreeSet<(i64, Option<u64>)>);

impl Incremental for Seen {
    fn verdict(&self, source: &SourceInfo) -> Verdict {
        if self.0.contains(&(source.id, source.bytes)) { Verdict::Unchanged } else { Verdict::Read }
    }
}

impl Sink for Seen {
    fn needs(&self) -> Needs {
        Needs::Everything
    }

    fn incremental(&self) -> Option<Arc<dyn Incremental>> {
        Some(Arc::new(self.clone()))
    }

    fn write(&mut self, chunk: &Chunk) -> Result<ControlFlow<()>> {
        self.0.extend(chunk.spans().iter().map(|span| (span.source().id, span.source().bytes)));
        Ok(ControlFlow::Continue(()))
    }

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

#[test]
fn any_sink_can_be_incremental() {
    let mut seen = Seen::default();
    Scan::new([sample(LOG)]).write(&mut seen).unwrap();
    let report = Scan::new([sample(LOG), sample(OTHER_LOG)]).write(&mut seen).unwrap();
    assert_eq!((report.unchanged, report.ok, seen.0.len()), (1, 1, 2));
}

#[test]
fn tables_and_compaction_need_no_scan() {
    let lake = tempfile::tempdir().unwrap();
    for log in [LOG, OTHER_LOG] {
        Scan::new([sample(log)]).write(Dataset::open(&lake).unwrap()).unwrap();
    }
    assert_eq!(Dataset::open(&lake).unwrap().compact(BuiltIn).unwrap().segments_after, 1);
    assert_eq!(BuiltIn::table("darshan_jobs").unwrap(), *tracemill::darshan::JOBS);
}

#[test]
fn an_error_keeps_its_source() {
    let error = Scan::new(["absent"]).write(Seen::default()).unwrap_err();
    let cause = error.source().and_then(|cause| cause.downcast_ref::<std::io::Error>());
    assert_eq!(cause.unwrap().kind(), std::io::ErrorKind::NotFound);
}
