//! Hot spots, call paths and ranks as tables for a terminal, with a heading for each source.

use std::io::{self, Write};

use tracemill_core::{Error, Result};
use tracemill_sinks::quantity;

use super::grid::Grid;
use super::words::{counted, legend, percent, write_heading};
use crate::model::{Class, Duty, Figures, Metric, Profile, Side, Thread};

pub(super) fn write_each<W: Write>(
    profiles: &[Profile],
    mut out: W,
    write: impl Fn(&Profile, &Metric, &mut W) -> io::Result<()>,
) -> Result<()> {
    let mut shown = profiles.iter().filter_map(|profile| Some((profile, profile.chosen()?)));
    let with_heading = |(profile, metric)| {
        write_heading(profile, metric, &mut out)?;
        write(profile, metric, &mut out)?;
        writeln!(out)
    };
    shown.try_for_each(with_heading).and_then(|()| out.flush()).map_err(Error::Output)
}

pub(super) const HEADINGS: [&str; 10] =
    ["share", "exclusive", "inclusive", "GPU", "calls", "max/mean", "rank", "thread", "node", "region"];

/// A row under [`HEADINGS`].
pub(super) fn cells(
    profile: &Profile,
    metric: &Metric,
    figures: &Figures,
    calls: Option<&Figures>,
    side: Side,
    name: String,
) -> [String; 10] {
    let sorted = figures.sorted_by(side);
    let is_on_host = metric.figure(&figures.inclusive) != 0.0 || figures.inclusive.gpu == 0.0;
    let on_host = |text: String| if is_on_host { text } else { String::new() };
    let shown = |stats: &crate::Stats| {
        on_host(
            stats
                .mean
                .or(stats.sum)
                .map(|_| quantity(metric.figure(stats), &metric.unit))
                .unwrap_or_default(),
        )
    };
    let imbalance = profile.imbalance_for_people(sorted);
    let [rank, mut thread, node] = profile.cells_of(profile.owner(metric, sorted));
    if !thread.is_empty() && sorted.workers.is_some_and(|workers| workers.is_serial) {
        thread = "main".to_owned();
    }
    [
        on_host(percent(metric.part(sorted))),
        shown(&figures.exclusive),
        shown(&figures.inclusive),
        if sorted.gpu > 0.0 { quantity(sorted.gpu, &metric.unit) } else { String::new() },
        calls.map(|calls| quantity(profile.calls_for_people(calls), "")).unwrap_or_default(),
        imbalance.map(|ratio| format!("{ratio:.2}")).unwrap_or_default(),
        rank,
        thread,
        node,
        name,
    ]
}

pub(super) fn write_grid<const N: usize>(
    grid: &Grid<N>,
    profile: &Profile,
    metric: &Metric,
    out: &mut impl Write,
) -> io::Result<()> {
    if grid.is_empty() {
        return writeln!(out, "No region has any {}.", tracemill_sinks::printable(&metric.name));
    }
    legend(profile, metric).into_iter().try_for_each(|legend| writeln!(out, "{legend}"))?;
    grid.write(out)
}

/// Writes the `limit` heaviest regions of each profile's workers, and as many of its GPUs.
pub fn write_top(profiles: &[Profile], side: Side, limit: usize, out: impl Write) -> Result<()> {
    write_each(profiles, out, |profile, metric, out| {
        let mut on_host = metric.hot_spots(side);
        on_host.retain(|(_, figures)| metric.figure(figures.sorted_by(side)) != 0.0);
        on_host.truncate(limit);
        let mut on_gpus = metric.gpu_spots();
        on_gpus.retain(|(key, _)| on_host.iter().all(|(shown, _)| shown != key));
        if !profile.calls.is_empty() && profile.calls.iter().all(|call| call.caller.is_none()) {
            writeln!(out, "These regions have no recorded callers.")?;
        }
        let mut grid = Grid::new(HEADINGS);
        for &(key, figures) in on_host.iter().chain(on_gpus.iter().take(limit)) {
            let name = match profile.call(key) {
                (region, Some(caller)) => format!("{region} ← {caller}"),
                (region, None) => region.to_owned(),
            };
            let calls = profile.visits().and_then(|visits| visits.regions.get(&key));
            grid.add(cells(profile, metric, figures, calls, side, name));
        }
        write_grid(&grid, profile, metric, out)
    })
}

/// Writes every call path of each profile, in all metrics or only in the one that it was read for.
pub fn write_paths(profiles: &[Profile], every_metric: bool, mut out: impl Write) -> Result<()> {
    let mut write = |profile: &Profile, metric: &Metric| {
        let mut headings = HEADINGS;
        headings[HEADINGS.len() - 1] = "path";
        let mut grid = Grid::new(headings);
        for (node, figures) in profile.pre_order().filter_map(|node| Some((node, metric.paths.get(&node)?))) {
            let calls = profile.visits().and_then(|visits| visits.paths.get(&node));
            grid.add(cells(profile, metric, figures, calls, Side::Inclusive, profile.path(node)));
        }
        write_heading(profile, metric, &mut out)?;
        write_grid(&grid, profile, metric, &mut out)?;
        writeln!(out).and_then(|()| out.flush())
    };
    for profile in profiles {
        let others = profile.metrics.iter().skip(1).filter(|metric| every_metric && !metric.paths.is_empty());
        profile
            .chosen()
            .into_iter()
            .chain(others)
            .try_for_each(|metric| write(profile, metric))
            .map_err(Error::Output)?;
    }
    Ok(())
}

const CLASSES: [Class; 7] = [
    Class::Computation,
    Class::Io,
    Class::Mpi,
    Class::MpiIo,
    Class::OpenMp,
    Class::GpuApi,
    Class::OtherRuntime,
];

fn write_threads(profile: &Profile, metric: &Metric, limit: usize, out: &mut impl Write) -> io::Result<()> {
    if profile.each_thread.is_empty() {
        return writeln!(out, "It has no values of single ranks.");
    }
    // The others wait for the one with the most work, so their totals are all alike.
    let weight = |thread: &Thread| {
        (thread.duty.works(), if profile.is_whole_run() { thread.useful() } else { thread.total() })
    };
    let mut threads: Vec<_> =
        profile.each_thread.iter().filter(|thread| thread.duty != Duty::Helper).collect();
    threads.sort_by(|a, b| weight(b).0.cmp(&weight(a).0).then(weight(b).1.total_cmp(&weight(a).1)));
    let mean =
        profile.working().map(|thread| weight(thread).1).sum::<f64>() / profile.workers.unwrap_or(1) as f64;
    let (longest, has_threads) =
        (profile.longest_total(), threads.iter().any(|thread| thread.who.thread != 0));
    let is_used = CLASSES.map(|class| threads.iter().any(|thread| thread.in_class(class) != 0.0));
    let has_idleness = metric.is_time() && profile.is_whole_run() && profile.workers > profile.ranks;
    let mut grid = Grid::new([
        "rank",
        "thread",
        "load",
        "total",
        "compute",
        "I/O",
        "MPI",
        "MPI-IO",
        "OpenMP",
        "GPU calls",
        "runtime",
        "idle",
        "node",
    ]);
    let shown_if =
        |is_shown: bool, value: f64| if is_shown { quantity(value, &metric.unit) } else { String::new() };
    for thread in threads.iter().take(limit) {
        let [compute, io, mpi, mpi_io, openmp, gpu, other] = std::array::from_fn(|class| {
            shown_if(is_used[class] && thread.duty != Duty::Gpu, thread.in_class(CLASSES[class]))
        });
        let works = thread.duty.works();
        grid.add([
            thread.who.rank.map_or_else(|| "shared".to_owned(), |rank| rank.to_string()),
            match thread.duty {
                Duty::Gpu | Duty::Launcher => format!("{} {}", thread.duty.name(), thread.who.thread),
                _ if has_threads => thread.who.thread.to_string(),
                _ => String::new(),
            },
            if works && mean > 0.0 { format!("{:.2}", weight(thread).1 / mean) } else { String::new() },
            shown_if(true, thread.total()),
            compute,
            io,
            mpi,
            mpi_io,
            openmp,
            gpu,
            other,
            shown_if(works && has_idleness, longest - thread.total()),
            profile.short_host(thread.who).unwrap_or_default().to_owned(),
        ]);
    }
    if let Some(shared) =
        threads.iter().find(|thread| thread.who.rank.is_none() && thread.duty == Duty::Other)
    {
        writeln!(
            out,
            "Records that all ranks share have {} more.",
            tracemill_sinks::printable(&quantity(shared.total(), &metric.unit))
        )?;
    }
    let work = if profile.is_whole_run() { "computation and I/O" } else { "total" };
    writeln!(out, "The busiest come first. The load is a worker's {work} over the mean.")?;
    grid.write(out)?;
    match threads.len().saturating_sub(limit) {
        0 => Ok(()),
        more => writeln!(out, "and {}; `--limit` shows more", counted(more as u64, "other")),
    }
}

/// Writes the `limit` busiest threads of profiles that were read with [`Detail::Threads`](crate::Detail::Threads).
pub fn write_ranks(profiles: &[Profile], limit: usize, out: impl Write) -> Result<()> {
    write_each(profiles, out, |profile, metric, out| write_threads(profile, metric, limit, out))
}
