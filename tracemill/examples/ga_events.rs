//! Borrowed records, without Arrow: `cargo run -p tracemill --example ga_events -- samples/ga/sparse/000`

use tracemill::ga;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let bytes = std::fs::read(std::env::args_os().nth(1).ok_or("usage: ga_events FILE")?)?;
    for event in ga::events(&bytes) {
        let event = event?;
        println!("{} took {} us", ga::op_name(event.op).unwrap_or("an access"), event.end - event.start);
    }
    Ok(())
}
