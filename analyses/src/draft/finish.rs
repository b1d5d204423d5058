//! Turns a full draft into its profile.

use std::collections::BTreeMap;

use super::Draft;
use crate::model::{Breakdown, Duty, Metric, Node, Profile, TIME, Thread, VISITS};

/// The position of the metric that analyses show.
fn choose(metrics: &[Metric], asked: Option<&str>) -> Option<usize> {
    let find = |test: &dyn Fn(&Metric) -> bool| metrics.iter().position(test);
    let name = asked.unwrap_or(TIME);
    let by_default = || match asked {
        None => find(&Metric::is_time).or(find(&|metric| metric.name != VISITS)).or(find(&|_| true)),
        Some(asked) => find(&Metric::is_time).filter(|_| asked.eq_ignore_ascii_case(TIME)),
    };
    find(&|metric| metric.name == name)
        .or(find(&|metric| metric.name.eq_ignore_ascii_case(name)))
        .or_else(by_default)
}

impl Metric {
    /// Until all workers are known, their means are sums.
    fn divide_among(&mut self, workers: u64) {
        let figures = self.paths.values_mut().chain(self.regions.values_mut());
        let stats = figures
            .flat_map(|figures| [&mut figures.inclusive, &mut figures.exclusive])
            .chain([&mut self.total]);
        stats
            .filter_map(|stats| stats.workers.as_mut())
            .for_each(|of_workers| of_workers.mean /= workers.max(1) as f64);
    }

    /// A stored inclusive value has the idleness of a GPU's streams in it.
    fn add_up_gpus(&mut self, nodes: &[Node], is_by_caller: bool) {
        let (mut below, mut regions) = (vec![0.0; nodes.len()], BTreeMap::<_, f64>::new());
        for (&node, figures) in self.paths.iter_mut().rev() {
            figures.inclusive.gpu = figures.exclusive.gpu + below[node];
            nodes[node].parent.into_iter().for_each(|parent| below[parent] += figures.inclusive.gpu);
            if !nodes[node].is_recursive && !is_by_caller {
                *regions.entry(nodes[node].region).or_default() += figures.inclusive.gpu;
            }
        }
        for (region, figures) in &mut self.regions {
            figures.inclusive.gpu = regions.get(region).copied().unwrap_or(figures.exclusive.gpu);
        }
    }
}

impl Draft {
    pub(crate) fn finish(mut self) -> Profile {
        self.mark_recursion();
        if self.request.view.narrows() {
            self.note_matches();
        }
        let Self { request, mut profile, threads, mut threads_in, .. } = self;
        if !request.view.ranks.is_all() && threads.ranks().is_none() {
            profile.refusal.get_or_insert_with(|| "it has none of these ranks".to_owned());
        }
        if let Some(chosen) =
            choose(&profile.metrics, request.view.metric.as_deref()).filter(|_| profile.refusal.is_none())
        {
            profile.metrics[..=chosen].rotate_right(1);
            profile.has_choice = true;
            let values = threads_in.remove(&chosen).unwrap_or_default().into_iter();
            let described = values.zip(threads.who.iter().zip(&threads.duties));
            profile.each_thread =
                described.map(|(thread, (&who, &duty))| Thread { who, duty, ..thread }).collect();
            profile.each_thread.sort_by_key(|thread| (thread.who.rank, thread.who.thread));
            profile.breakdown = Some(Breakdown::of(&profile.each_thread));
        }
        let has_gpus = threads.count_of(|duty| duty == Duty::Gpu) > 0;
        if has_gpus && request.view.narrows() {
            profile.notes.push(
                "a GPU does not record who launched a kernel, so the view takes kernels by their own names"
                    .to_owned(),
            );
        }
        for metric in &mut profile.metrics {
            metric.divide_among(threads.workers());
            if has_gpus {
                metric.add_up_gpus(&profile.nodes, !profile.calls.is_empty());
            }
        }
        let on_cpus = threads.count_of(|duty| !matches!(duty, Duty::Gpu | Duty::Other));
        profile.path_count = profile.nodes.len();
        profile.ranks = threads.ranks();
        profile.threads = Some(on_cpus).filter(|&count| count > 0 && threads.are_told_apart);
        profile.workers = Some(threads.workers()).filter(|&count| count > 0);
        profile.helpers = threads.count_of(|duty| matches!(duty, Duty::Helper | Duty::Launcher));
        profile.focus = (!request.view.focus.is_empty()).then(|| request.view.focus.given.join(", "));
        profile.narrowed = request.view.describe();
        profile
    }
}
