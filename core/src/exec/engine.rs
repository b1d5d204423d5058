//! The engine: one iterator of chunks, which keeps a queue of tasks topped up from the walk.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use super::datasets::Datasets;
use super::task::{self, Shared, Task};
use super::{Progress, Queue, Report, Run};
use super::{Settings, Workers};
use crate::discover::{Input, Inputs, LeftOut, Search, Walk};
use crate::format::Format;
use crate::incremental::Incremental;
use crate::io::Environment;
use crate::replay::{Replay, Wanted};
use crate::rows::{Blueprint, Chunk, Plan, Rows, SOURCES, SourceInfo, Span, Status, tables::sources};
use crate::schema::{Error, Limit, Needs, Result, Severity, Table};

/// How long a scan that is told to stop goes on in search of the end of a source.
const STOPPING_TIME: Duration = Duration::from_secs(2);

pub(crate) type Observer = Box<dyn FnMut(&Progress<'_>) + Send>;
type OpenDataset = fn(&Path, &Wanted<'_>) -> Result<Vec<Box<dyn Replay>>>;

/// A scan that is ready to start.
pub(crate) struct Request {
    pub(crate) inputs: Vec<Input>,
    pub(crate) formats: Vec<Arc<dyn Format>>,
    pub(crate) tables: Vec<Table>,
    pub(crate) needs: Needs,
    pub(crate) settings: Settings,
    pub(crate) observer: Option<Observer>,
    pub(crate) replay: OpenDataset,
}

impl Request {
    /// Checks the request, and only then lets the consumer prepare its output.
    pub(crate) fn start(
        self,
        prepare: impl FnOnce(&Run) -> Result<Option<Arc<dyn Incremental>>>,
    ) -> Result<Engine> {
        let Self { inputs, formats, tables, needs, settings, observer, replay } = self;
        let plan = Plan::new(&tables, &needs)?;
        let only_format = settings.only_format.clone();
        let (formats, other_formats): (Vec<_>, _) = formats
            .into_iter()
            .partition(|format| only_format.as_ref().is_none_or(|only| only == format.name()));
        let open_dataset = {
            let (delivered, formats): (Vec<_>, _) = (plan.delivered().cloned().collect(), formats.clone());
            let (is_divided, criteria) = (settings.shard.is_some(), settings.criteria.clone());
            move |folder: &Path, is_copy| {
                if is_divided {
                    let reason =
                        "a dataset cannot be divided into shards, which apply to raw files".to_owned();
                    return Err(Error::Dataset { path: folder.to_owned(), reason });
                }
                let only_format = only_format.as_deref();
                replay(
                    folder,
                    &Wanted {
                        needs: &needs,
                        tables: &delivered,
                        formats: &formats,
                        only_format,
                        criteria: &criteria,
                        is_copy,
                    },
                )
            }
        };
        let inputs = Inputs::new(inputs)?;
        // A bad dataset is refused before the consumer makes anything.
        inputs.datasets().try_for_each(|folder| open_dataset(folder, false).map(drop))?;
        let mut run = Run::new(formats.clone(), &settings, Workers::new(settings.useful_threads())?);
        run.root = inputs.root().map(Path::to_owned);
        let held = prepare(&run)?;
        let is_copy = held.is_some();
        // A dataset among the inputs must not repeat a raw file, even one that has moved.
        let has_dataset = inputs.datasets().next().is_some();
        let contents = (!settings.counts_copies).then(BTreeSet::new);
        let shows_hashes = settings.fills_hashes && plan.wants_column(&SOURCES, sources::content_hash.name());
        let hashes = has_dataset || contents.is_some() || shows_hashes;
        let datasets = Datasets::new(&inputs, Box::new(move |folder| open_dataset(folder, is_copy)))?;
        let candidates_per_task = task::candidates_per_task(run.threads());

        let budget = settings.budget_share();
        let queue = Queue::new(run.workers, budget.clone());
        let Settings { environment, batch_bytes, criteria, shard, params, only_format, strict, stop, .. } =
            settings;
        let environment = Arc::new(Environment { budget, ..environment });
        let search = Arc::new(Search {
            environment: environment.clone(),
            formats,
            other_formats,
            is_of_one_format: only_format.is_some(),
            criteria,
            hashes,
            shard,
            held,
            left_out: LeftOut::default(),
            listing: run.listing,
        });
        let rows = Arc::new(Blueprint { plan, batch_bytes, environment: environment.clone() });
        Ok(Engine {
            shared: Arc::new(Shared { environment, search, rows, params, candidates_per_task }),
            is_strict: strict,
            has_dataset,
            stop,
            walk: Walk::new(inputs),
            datasets,
            contents,
            queue,
            unfinished: None,
            report: Report::default(),
            stopping_since: None,
            observer,
        })
    }
}

pub(crate) struct Engine {
    shared: Arc<Shared>,
    is_strict: bool,
    has_dataset: bool,
    stop: Arc<AtomicBool>,
    walk: Walk,
    datasets: Datasets,
    /// The hashes of the raw sources so far, if their copies are to be left out.
    contents: Option<BTreeSet<u128>>,
    queue: Queue<Task>,
    /// The last span so far, if its source continues.
    unfinished: Option<Span>,
    report: Report,
    observer: Option<Observer>,
    stopping_since: Option<Instant>,
}

impl Engine {
    pub(crate) fn report(&self) -> &Report {
        &self.report
    }

    fn must_stop(&mut self) -> bool {
        self.stop.load(Relaxed)
            && (self.unfinished.is_none()
                || self.stopping_since.get_or_insert_with(Instant::now).elapsed() > STOPPING_TIME)
    }

    fn top_up(&mut self) -> Result<()> {
        while !self.queue.is_full() {
            let of_walk = Task::next(&mut self.walk, &self.shared)?;
            let Some(task) = of_walk.or_else(|| self.datasets.next_task(&self.shared)) else { break };
            self.queue.push(task);
        }
        Ok(())
    }

    fn count_left_out(&mut self) {
        let LeftOut { unchanged, copies, kept_out, reached_again, deferred, .. } =
            &self.shared.search.left_out;
        self.report.unchanged += unchanged.swap(0, Relaxed);
        self.report.copies += copies.swap(0, Relaxed);
        self.report.kept_out += kept_out.swap(0, Relaxed);
        self.report.reached_again += reached_again.swap(0, Relaxed);
        self.report
            .add_deferred(std::mem::take(&mut deferred.lock().unwrap_or_else(PoisonError::into_inner)));
    }

    fn check_any_found(&self) -> Result<()> {
        let (report, search) = (&self.report, &self.shared.search);
        if report.sources() + report.unchanged + report.deferred + report.kept_out > 0
            || self.walk.has_left_any
        {
            Ok(())
        } else if search.left_out.has_mismatch.load(Relaxed)
            || self.has_dataset && !search.criteria.is_empty()
        {
            Err(Error::NoMatch)
        } else {
            Err(Error::NoSource)
        }
    }

    fn next_chunk(&mut self) -> Result<Option<Chunk>> {
        if self.must_stop() {
            return Err(Error::Interrupted);
        }
        let output = loop {
            self.top_up()?;
            match self.queue.pop() {
                None if self.datasets.begin_next(&mut self.walk)? => {}
                output => break output,
            }
        };
        self.count_left_out();
        let Some(output) = output else { return self.check_any_found().map(|()| None) };
        let (mut chunk, _lease) = output?;
        self.settle_sources(&mut chunk)?;
        self.report.add(&chunk);
        if let Some(observer) = &mut self.observer {
            let bytes_done = self.shared.environment.bytes_done.load(Relaxed);
            observer(&Progress { report: &self.report, spans: chunk.spans(), bytes_done });
        }
        Ok(Some(chunk))
    }

    /// A dataset has copies only if its owner wants them counted, and each file that failed must be reported.
    fn is_copy(&mut self, ended: &Span) -> bool {
        let has_raw_rows = !ended.stored && matches!(ended.source.status, Status::Ok | Status::Partial);
        let hash = ended.source.content_hash.filter(|_| has_raw_rows);
        self.contents.as_mut().zip(hash).is_some_and(|(contents, hash)| !contents.insert(hash))
    }

    /// Carries each source's account across chunks, and adds the rows of the engine's own tables.
    fn settle_sources(&mut self, chunk: &mut Chunk) -> Result<()> {
        let mut rows = Rows::new(&self.shared.rows);
        for span in &mut chunk.spans {
            match (self.unfinished.take(), &self.shared.search.held) {
                (Some(earlier), _) => {
                    span.continue_from(earlier, self.shared.environment.limits.get(Limit::Diagnostics))
                }
                (None, Some(known)) => {
                    // A dataset may be older than what the sink holds, so only raw files replace anything.
                    let is_held = span.stored && known.holds(&span.source);
                    span.repeat = is_held || !known.admit(&span.source);
                    if is_held {
                        self.report.unchanged += 1;
                    } else if span.repeat {
                        self.report.add_repeat();
                    }
                }
                (None, None) => {}
            }
            if span.stored {
                self.shared.params.apply(&mut span.source);
            }
            if span.ended {
                span.conclude();
                if self.is_copy(span) {
                    span.repeat = true;
                    self.report.add_repeat();
                }
                self.datasets.note(span);
            }
            if self.is_strict && !span.repeat {
                refuse_damage(span.source())?;
            }
            rows.enter(SourceInfo { id: span.source.id, ..SourceInfo::default() });
            if span.ended {
                span.source.append_to(&mut rows);
            } else {
                self.unfinished = Some(span.clone());
            }
            rows.leave(span.ended);
        }
        chunk.join(rows.finish()?);
        Ok(())
    }
}

fn refuse_damage(source: &SourceInfo) -> Result<()> {
    match source.diagnostics.iter().find(|diagnostic| diagnostic.severity == Severity::Error) {
        Some(first) => {
            Err(Error::Damaged { location: source.location(), diagnostic: Box::new(first.clone()) })
        }
        None => Ok(()),
    }
}

impl Iterator for Engine {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Result<Chunk>> {
        if self.shared.environment.is_cancelled() {
            return None;
        }
        self.next_chunk().inspect_err(|_| self.shared.environment.cancel()).transpose()
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.shared.environment.cancel();
    }
}
