//! The `tracemill` command.

fn main() -> std::process::ExitCode {
    tracemill_cli::run(|scan| scan)
}
