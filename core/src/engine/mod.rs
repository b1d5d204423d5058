//! The engine: one iterator of chunks, which keeps a queue of tasks topped up from the walk.

mod context;
mod open;
mod task;
mod walk;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) use context::{Context, Settings};
use task::Task;
use walk::Walk;

use crate::queue::Workers;
use crate::rows::Plan;
use crate::{
    Chunk, Error, Format, Input, Known, Limit, Needs, Progress, Queue, Replay, Report, Result, Rows, Run,
    Severity, SourceInfo, Span, Table, Wanted,
};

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
        prepare: impl FnOnce(&Run) -> Result<Option<Arc<dyn Known>>>,
    ) -> Result<Engine> {
        let Self { inputs, mut formats, tables, needs, settings, observer, replay } = self;
        let plan = Plan::new(&tables, &needs)?;
        let delivered: Vec<_> = plan.delivered().cloned().collect();
        let only_format = settings.only_format.as_deref();
        formats.retain(|format| only_format.is_none_or(|only| only == format.name()));
        let wanted = Wanted { needs: &needs, tables: &delivered, formats: &formats, only_format };
        let walk = Walk::new(inputs, |folder| replay(folder, &wanted))?;
        let workers = Workers::new(settings.threads)?;
        let run = Run { formats: formats.clone(), workers: workers.clone(), budget: settings.budget_share() };
        let known = prepare(&run)?;

        let budget = settings.budget_share();
        let queue = Queue::new(workers, budget.clone());
        let (cancelled, unchanged, bytes_done) = Default::default();
        let context = Context { settings, plan, budget, formats, known, cancelled, unchanged, bytes_done };
        Ok(Engine {
            context: Arc::new(context),
            walk,
            queue,
            unfinished: None,
            report: Report::default(),
            observer,
        })
    }
}

pub(crate) struct Engine {
    context: Arc<Context>,
    walk: Walk,
    queue: Queue<Task>,
    /// The last span so far, if its source continues.
    unfinished: Option<Span>,
    report: Report,
    observer: Option<Observer>,
}

impl Engine {
    pub(crate) fn report(&self) -> &Report {
        &self.report
    }

    fn next_chunk(&mut self) -> Result<Option<Chunk>> {
        while !self.queue.is_full() {
            let Some(task) = Task::next(&mut self.walk, &self.context) else { break };
            self.queue.push(task);
        }
        let output = self.queue.pop();
        self.report.unchanged = self.context.unchanged.load(Relaxed);
        let Some(output) = output else {
            let found = self.report.sources() + self.report.unchanged > 0;
            return if found { Ok(None) } else { Err(Error::NoSource) };
        };
        let (mut chunk, _lease) = output?;
        self.settle_sources(&mut chunk)?;
        self.report.add(&chunk);
        if let Some(observer) = &mut self.observer {
            let bytes_done = self.context.bytes_done.load(Relaxed);
            observer(&Progress { report: &self.report, spans: chunk.spans(), bytes_done });
        }
        Ok(Some(chunk))
    }

    /// Carries each source's account across chunks, and adds the rows of `sources` and `diagnostics`.
    fn settle_sources(&mut self, chunk: &mut Chunk) -> Result<()> {
        let settings = &self.context.settings;
        let mut rows = Rows::new(&self.context);
        for span in &mut chunk.spans {
            if let Some(earlier) = self.unfinished.take() {
                span.continue_from(earlier, settings.limits.get(Limit::Diagnostics));
            }
            if settings.strict {
                refuse_damage(span.source())?;
            }
            rows.enter(SourceInfo { id: span.source.id, ..SourceInfo::default() });
            if span.ended {
                span.conclude();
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
        if self.context.is_cancelled() {
            return None;
        }
        self.next_chunk().inspect_err(|_| self.context.cancelled.store(true, Relaxed)).transpose()
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.context.cancelled.store(true, Relaxed);
    }
}
