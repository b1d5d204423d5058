//! Darshan's bytes per module, from logs or a dataset: `cargo run -p tracemill --example aggregate -- samples`

use tracemill::{Printer, Scan, Style, darshan};

fn main() -> tracemill::Result<()> {
    let (totals, report) = Scan::new(std::env::args_os().skip(1)).aggregate(darshan::Totals::default())?;
    Printer::print(&totals, Style::Table, std::io::stdout())?;
    println!("from {} sources", report.sources());
    Ok(())
}
