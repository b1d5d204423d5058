//! The `tracemill` command.

// The system allocator takes a quarter of the time on small logs, whose batches have many short columns.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    tracemill_cli::run(|scan| scan)
}
