//! Where the workers' time went, and the efficiencies that the POP Centre of Excellence defines from that.

use super::class::{CLASSES, Class};
use super::{Duty, Thread};

/// Three factors. Each is 1 at best, and the last is the product of the others.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Efficiency {
    /// The mean useful time over the largest.
    pub load_balance: f64,
    /// The largest useful time over the run time.
    pub communication: f64,
    /// The mean useful time over the run time.
    pub parallel: f64,
}

impl Efficiency {
    fn of([mean, most]: [f64; 2], whole: f64) -> Option<Self> {
        (most > 0.0 && whole > 0.0).then(|| Self {
            load_balance: mean / most,
            communication: most / whole,
            parallel: mean / whole,
        })
    }
}

/// A run's time, summed over its workers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Breakdown {
    /// The largest total of a thread that is no helper.
    pub runtime_s: f64,
    /// What the workers' totals lack of that.
    pub idle_s: f64,
    /// The kernels on all GPUs, which overlap the workers' time.
    pub gpu_kernel_s: f64,
    /// Over all workers, if there are several.
    pub efficiency: Option<Efficiency>,
    /// With more workers than ranks, the part of that which is due to MPI.
    pub mpi: Option<Efficiency>,
    /// The rest, which is due to the threads. These are quotients, and can be above 1.
    pub openmp: Option<Efficiency>,
    pub(crate) workers: u64,
    pub(crate) ranks: u64,
    pub(crate) mean_useful: f64,
    by_class: [f64; CLASSES],
}

fn mean_and_most(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let (count, sum, most) =
        values.fold((0.0, 0.0, 0.0), |(count, sum, most), value| (count + 1.0, sum + value, value.max(most)));
    [sum / count, most]
}

impl Breakdown {
    /// Or else why these threads have none.
    pub(crate) fn of(threads: &[Thread]) -> Result<Self, &'static str> {
        const ROUNDING: f64 = 1e-9;
        let working = || threads.iter().filter(|thread| thread.duty.works());
        let with = |duty| threads.iter().filter(move |thread| thread.duty == duty);
        let (workers, ranks) =
            (working().count() as u64, with(Duty::Main).chain(with(Duty::Launcher)).count() as u64);
        let runtime_s = working().chain(with(Duty::Launcher)).map(Thread::total).fold(0.0, f64::max);
        if workers == 0 {
            return Err("it has only statistics, and no values of single ranks");
        }
        if !working().all(|thread| {
            thread.total().min(thread.useful()) >= -ROUNDING * runtime_s && thread.total().is_finite()
        }) {
            return Err("some of its times are negative or no numbers, as in a difference of runs");
        }
        let useful = mean_and_most(working().map(Thread::useful));
        let efficiency = Efficiency::of(useful, runtime_s).filter(|_| workers > 1);
        let outside_mpi = with(Duty::Main)
            .map(|thread| thread.total() - thread.in_class(Class::Mpi) - thread.in_class(Class::MpiIo));
        let mpi = Efficiency::of(mean_and_most(outside_mpi), runtime_s)
            .filter(|_| workers > ranks && efficiency.is_some());
        let openmp = efficiency.zip(mpi).map(|(all, mpi)| Efficiency {
            load_balance: all.load_balance / mpi.load_balance,
            communication: all.communication / mpi.communication,
            parallel: all.parallel / mpi.parallel,
        });
        Ok(Self {
            runtime_s,
            idle_s: working().map(|thread| runtime_s - thread.total()).sum(),
            gpu_kernel_s: with(Duty::Gpu).fold(0.0, |sum, stream| sum + stream.kernels),
            efficiency,
            mpi,
            openmp,
            workers,
            ranks: ranks.max(1),
            mean_useful: useful[0],
            by_class: std::array::from_fn(|class| working().map(|thread| thread.by_class[class]).sum()),
        })
    }

    /// The seconds in the regions of one class. Without the overhead, and with the idle time, the classes add up to
    /// the run time of every worker.
    pub fn in_class(&self, class: Class) -> f64 {
        self.by_class[class as usize]
    }

    /// The useful time that a perfectly scaling program would keep the same.
    pub(crate) fn work(&self, is_weak: bool) -> f64 {
        if is_weak { self.mean_useful } else { self.mean_useful * self.workers as f64 }
    }

    /// It is defined for one worker too.
    pub(crate) fn parallel_efficiency(&self) -> f64 {
        self.mean_useful / self.runtime_s
    }
}
