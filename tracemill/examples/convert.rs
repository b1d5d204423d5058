//! Converts a folder to Parquet: `cargo run -p tracemill --example convert -- samples lake`

use tracemill::{Dataset, Scan};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, input, output] = &std::env::args_os().collect::<Vec<_>>()[..] else {
        return Err("usage: convert INPUT OUTPUT".into());
    };
    let report = Scan::new([input]).write(Dataset::open(output)?)?;
    println!(
        "{} ok, {} partial, {} failed, {} unchanged",
        report.ok, report.partial, report.failed, report.unchanged
    );
    Ok(())
}
