//! The words in which a terminal and the report describe a run.

use std::io::{self, Write};

use tracemill_sinks::{printable, quantity};

use crate::model::{Basis, Figures, Metric, Profile, Stats, Who};

/// Such as `1 rank` or `1,024 ranks`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", quantity(count as f64, ""), if count == 1 { "" } else { "s" })
}

pub(crate) fn seconds(value: f64) -> String {
    quantity(value, "s")
}

pub(crate) fn bytes(value: f64) -> String {
    quantity(value, "bytes")
}

pub(crate) fn number(value: f64) -> String {
    quantity(value, "")
}

/// Such as `2026-11-03 14:05 UTC`, from microseconds since 1970.
pub(crate) fn date(microseconds: i64) -> Option<String> {
    chrono::DateTime::from_timestamp_micros(microseconds)
        .map(|time| time.format("%Y-%m-%d %H:%M UTC").to_string())
}

pub(crate) fn percent(fraction: f64) -> String {
    format!("{:.1}%", 100.0 * fraction + 0.0)
}

impl Profile {
    pub(crate) fn has_several_workers(&self) -> bool {
        self.workers != Some(1)
    }

    /// The slowest over the mean: of the workers or, for code outside the parallel regions, of the ranks.
    pub(crate) fn imbalance_for_people(&self, stats: &Stats) -> Option<f64> {
        let peers =
            if stats.workers.is_some_and(|workers| workers.is_serial) { self.ranks } else { self.workers };
        let part_of_workers =
            peers.zip(self.workers).map_or(1.0, |(peers, workers)| peers as f64 / workers as f64);
        stats.worker_imbalance().filter(|_| peers != Some(1)).map(|ratio| ratio * part_of_workers)
    }

    /// A kernel and the host's function that launches it have one name, and each launch is a call of both.
    pub(crate) fn calls_for_people(&self, calls: &Figures) -> f64 {
        let on_gpus = calls.exclusive.gpu * self.ranks.unwrap_or(1) as f64;
        if on_gpus > 0.0 { on_gpus } else { calls.exclusive.amount() }
    }

    /// A node's name without its domain.
    pub(crate) fn short_host(&self, who: Who) -> Option<&str> {
        let host = self.host(who)?;
        host.split('.').next().filter(|first| first.contains(char::is_alphabetic)).or(Some(host))
    }

    /// The rank, the thread and the node, each empty where the run has only one.
    pub(crate) fn cells_of(&self, who: Option<Who>) -> [String; 3] {
        let cells = who.map(|who| {
            [
                who.rank.filter(|_| self.ranks != Some(1)).map(|rank| rank.to_string()),
                (self.workers > self.ranks).then(|| who.thread.to_string()),
                self.short_host(who).filter(|_| self.has_several_hosts).map(str::to_owned),
            ]
        });
        cells.unwrap_or_default().map(Option::unwrap_or_default)
    }

    /// Such as `rank 3, thread 2 on n12`.
    pub(crate) fn describe(&self, who: Who) -> String {
        let [_, thread, _] = self.cells_of(Some(who));
        let mut text = who.rank.map_or_else(|| "no rank".to_owned(), |rank| format!("rank {rank}"));
        text.extend((!thread.is_empty()).then(|| format!(", thread {thread}")));
        text.extend(self.short_host(who).map(|host| format!(" on {host}")));
        text
    }

    /// Such as `8 ranks, 32 workers`.
    pub(crate) fn size(&self) -> Option<String> {
        let ranks = counted(self.ranks?, "rank");
        Some(match self.workers.filter(|_| self.workers > self.ranks) {
            Some(workers) => format!("{ranks} with {}", counted(workers, "worker")),
            None => ranks,
        })
    }

    /// What the figure of the whole run is.
    pub(crate) fn caption(&self, metric: &Metric) -> String {
        let what = match self.source.format.as_deref() {
            Some("darshan") if metric.is_time() => "I/O time",
            Some("ga") if metric.is_time() => "time in Global Arrays",
            _ => &metric.name,
        };
        match metric.basis() {
            Basis::Slowest if self.is_whole_run() && what == "time" => "elapsed".to_owned(),
            Basis::Slowest => format!("{what} of the slowest"),
            Basis::Mean => format!("{what} per rank"),
            Basis::Sum if metric.is_time() => format!("{what} over all threads"),
            Basis::Sum => format!("{what} in all"),
        }
    }

    /// The thread to name beside a figure.
    pub(crate) fn owner(&self, metric: &Metric, stats: &Stats) -> Option<Who> {
        let of_rank = stats.max_at.filter(|_| stats.max != Some(0.0));
        if metric.is_time() { stats.who_is_slowest() } else { stats.who_is_slowest().or(of_rank) }
            .filter(|_| self.has_several_workers())
    }

    /// What its figures leave out.
    pub(crate) fn limits(&self) -> Vec<String> {
        let helpers = (self.helpers > 0).then(|| {
            format!(
                "{} left out; `--all-threads` counts every thread",
                counted(self.helpers, "helper thread")
            )
        });
        let too_low = self.too_low.as_ref().map(|reason| format!("too low: {reason}"));
        let loose = (self.has_loose_inclusives)
            .then(|| "without call paths, inclusive values can still hold what is left out".to_owned());
        too_low.into_iter().chain(helpers).chain(loose).chain(self.notes.clone()).collect()
    }

    /// What a reader must know about the figures.
    pub(crate) fn remarks(&self) -> Vec<String> {
        let damage = self
            .source
            .status
            .is_damaged()
            .then(|| "damaged: the figures lack what could not be read".to_owned());
        damage.into_iter().chain(self.twin.as_deref().map(about_twin)).chain(self.limits()).collect()
    }
}

pub(crate) fn about_twin(name: &str) -> String {
    format!("{name} beside it is the same run, which counts once")
}

/// The source, how long it took, and what is left out.
pub(super) fn write_heading(profile: &Profile, metric: &Metric, out: &mut impl Write) -> io::Result<()> {
    let mut facts = format!("{} {}", quantity(metric.whole(), &metric.unit), profile.caption(metric));
    facts.extend(profile.narrowed.as_ref().map(|narrowed| format!(" {narrowed}")));
    facts.extend(profile.size().map(|size| format!("; {size}")));
    facts
        .extend((metric.total.gpu > 0.0 && metric.is_time()).then(|| {
            format!("; GPU streams busy for {} per rank", quantity(metric.total.gpu, &metric.unit))
        }));
    [profile.source.location(), facts]
        .into_iter()
        .chain(profile.remarks())
        .try_for_each(|line| writeln!(out, "{}", printable(&line)))
}

/// Says what the columns of a table of regions or paths are.
pub(super) fn legend(profile: &Profile, metric: &Metric) -> Option<&'static str> {
    match metric.basis() {
        _ if !profile.has_several_workers() => None,
        Basis::Slowest if profile.workers <= profile.ranks => {
            Some("Each time is the longest of any rank. `rank` is the one whose time gives the share.")
        }
        Basis::Slowest => Some(
            "Each time is the longest of any worker. `rank` and `thread` are those whose time gives the share.\n\
            Where only the main threads ran, max/mean compares those alone.",
        ),
        Basis::Mean => Some("Each figure is the mean over the ranks."),
        Basis::Sum => Some("Each figure is the sum over all threads."),
    }
}
