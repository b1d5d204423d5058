//! Streams two columns of one table: `cargo run -p tracemill --example read -- samples`

use tracemill::{Columns, Scan, darshan};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let columns = darshan::POSIX.select(["rank", "POSIX_BYTES_READ"])?;
    let mut reader = Scan::new(std::env::args_os().skip(1)).read(columns)?;
    let mut by_rank_0 = 0;
    for batch in &mut reader {
        let batch = batch?;
        let (ranks, bytes) =
            (Columns::new(&batch).i32("rank")?, Columns::new(&batch).i64("POSIX_BYTES_READ")?);
        by_rank_0 += ranks
            .iter()
            .zip(bytes)
            .filter_map(|(rank, bytes)| bytes.filter(|_| rank == Some(0)))
            .sum::<i64>();
    }
    println!(
        "rank 0 read {by_rank_0} bytes on its own; {} sources were damaged",
        reader.report().damaged.len()
    );
    Ok(())
}
