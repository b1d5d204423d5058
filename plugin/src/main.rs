//! The whole `tracemill` command, with one more format.

fn main() -> std::process::ExitCode {
    tracemill_cli::run(|scan| scan.with_format(tracemill_collapsed::Collapsed))
}
