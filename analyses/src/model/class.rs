//! What kind of work a region's own time is.

use std::sync::LazyLock;

use regex::Regex;

/// What a thread spends time on. A region's callees do not inherit its class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Class {
    /// The program's own work.
    #[default]
    Computation,
    /// File I/O outside MPI.
    Io,
    /// MPI calls, with start-up and shutdown.
    Mpi,
    /// The `MPI_File_*` calls.
    MpiIo,
    /// Waiting and management in the OpenMP runtime.
    OpenMp,
    /// A host thread's calls of a GPU's runtime.
    GpuApi,
    /// Calls of pthreads and SHMEM.
    OtherRuntime,
    /// The measurement's own work.
    Overhead,
}

pub(crate) const CLASSES: usize = Class::Overhead as usize + 1;

/// What a format tells of a region.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traits {
    pub(crate) class: Class,
    /// A thread that enters it is a worker.
    pub(crate) is_openmp: bool,
    /// Its own time is idleness, except on a main thread.
    pub(crate) is_idle: bool,
    pub(crate) is_kernel: bool,
    /// `MPI_Init` and `MPI_Finalize`.
    pub(crate) is_start_up: bool,
}

fn of_mpi(name: &str) -> Class {
    if name.starts_with("MPI_File_") { Class::MpiIo } else { Class::Mpi }
}

fn is_start_up(name: &str) -> bool {
    let call = name.split('(').next().unwrap_or(name);
    matches!(call, "MPI_Init" | "MPI_Init_thread" | "MPI_Finalize")
}

fn is_lock(name: &str) -> bool {
    name.starts_with("omp_") && name.contains("lock")
}

impl Traits {
    /// For a region of Score-P, in Cube or OTF2. Old profiles have no paradigms, and go by name.
    pub(crate) fn of_region(
        name: &str,
        paradigm: Option<&str>,
        role: Option<&str>,
        file: Option<&str>,
    ) -> Self {
        const WAITING: [&str; 9] = [
            "barrier",
            "implicit barrier",
            "ibarrier",
            "atomic",
            "critical",
            "ordered",
            "taskwait",
            "task wait",
            "flush",
        ];
        let construct = name.strip_prefix("!$omp ").map(|rest| rest.split(" @").next().unwrap_or(rest));
        let (paradigm, role) = match paradigm.filter(|&paradigm| paradigm != "unknown") {
            Some(paradigm) => (paradigm, role),
            None if name.starts_with("MPI_") && name.contains(char::is_lowercase) => ("mpi", None),
            None if construct.is_some() || is_lock(name) => ("openmp", construct),
            None => ("", None),
        };
        let is_kernel = role == Some("kernel") || file.is_some_and(|file| file.ends_with("_KERNEL"));
        let class = match paradigm {
            _ if is_kernel => Class::Computation,
            _ if matches!(name, "BUFFER FLUSH" | "TRACE BUFFER FLUSH") => Class::Overhead,
            "mpi" => of_mpi(name),
            "openmp" if is_lock(name) || role.is_some_and(|role| WAITING.contains(&role)) => Class::OpenMp,
            "cuda" | "hip" | "opencl" | "openacc" => Class::GpuApi,
            "pthread" | "shmem" => Class::OtherRuntime,
            "io" => Class::Io,
            _ => Class::Computation,
        };
        Self {
            class,
            is_openmp: paradigm == "openmp",
            is_idle: name == "COMPUTE IDLE",
            is_kernel,
            is_start_up: is_start_up(name),
        }
    }

    /// For a timer of TAU, whose groups are joined by `|`.
    pub(crate) fn of_timer(name: &str, groups: &str) -> Self {
        fn pattern(expression: &str) -> Regex {
            Regex::new(expression).expect("the expression is sound")
        }
        // A throttled call has left the group, and a program's own `MPI_SETUP` was never in it.
        static MPI_CALL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^MPI_[A-Z][a-z0-9_]*\(\)"));
        static OPENMP_WAIT: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                "fork/join|taskwait begin/end|(barrier|atomic|critical|ordered|flush).*enter/exit\
                |^OpenMP_(Sync_Region|Mutex_Waiting|[A-Z_]*(BARRIER|WAIT))",
            )
        });
        let is_in = |wanted: &[&str]| groups.split('|').any(|group| wanted.contains(&group));
        let is_openmp = is_in(&["OpenMP", "TAU_OPENMP"]);
        let class = if is_in(&["MPI", "TAU_MESSAGE"]) || MPI_CALL.is_match(name) {
            of_mpi(name)
        } else if is_openmp {
            if is_lock(name) || OPENMP_WAIT.is_match(name) { Class::OpenMp } else { Class::Computation }
        } else if name.starts_with("pthread_") {
            Class::OtherRuntime
        } else if name == "TAU_PROFILE_SNAPSHOT()" {
            Class::Overhead
        } else if is_in(&["TAU_GPU_API", "TAU_GPU_MEMORY_COPY", "TAU_GPU_SYNCHRONIZATION"]) {
            Class::GpuApi
        } else if is_in(&["TAU_IO"]) {
            Class::Io
        } else {
            Class::Computation
        };
        // A worker's root timer runs on between the parallel regions.
        let is_idle = name == ".TAU application" || name.starts_with("OpenMP_Thread_Type_");
        Self {
            class,
            is_openmp,
            is_idle,
            is_kernel: is_in(&["TAU_GPU_KERNEL"]),
            is_start_up: is_start_up(name),
        }
    }
}
