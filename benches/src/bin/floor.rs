//! The least work that any reader of a workload must do.

use std::hint::black_box;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use flate2::{Decompress, FlushDecompress, Status};

const WINDOW_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, ValueEnum)]
enum Floor {
    /// Inflates every stream of a Darshan log with zlib-rs
    Inflate,
    /// Parses the numbers in the rows of a TAU XML file
    Numbers,
}

/// Runs a floor on a file, and prints how many bytes or numbers it came to
#[derive(Parser)]
struct Arguments {
    floor: Floor,
    file: PathBuf,
}

fn inflate(mut log: impl BufRead) -> Result<u64> {
    let header_bytes = if log.fill_buf()?.starts_with(b"3.41") { 1328 } else { 360 };
    log.consume(header_bytes);
    let (mut stream, mut window, mut total) = (Decompress::new(true), vec![0; WINDOW_BYTES], 0);
    while let stored @ [_, ..] = log.fill_buf()? {
        let before = stream.total_in();
        let status = stream.decompress(stored, &mut window, FlushDecompress::None)?;
        log.consume((stream.total_in() - before) as usize);
        if status == Status::StreamEnd {
            total += stream.total_out();
            stream.reset(true);
        }
    }
    Ok(total)
}

/// Adds up the numbers at the start of `text`, and returns how many there were and what follows.
fn parse_rows<'a>(mut text: &'a [u8], sum: &mut f64) -> (u64, &'a [u8]) {
    let mut count = 0;
    loop {
        text = text.trim_ascii_start();
        let (mut whole, mut digits) = (0_u64, 0);
        while let Some(digit) = text.get(digits).filter(|byte| byte.is_ascii_digit()) {
            (whole, digits) = (whole.wrapping_mul(10).wrapping_add(u64::from(digit - b'0')), digits + 1);
        }
        let parsed = match text.get(digits) {
            Some(b' ') if digits < 16 => Ok((whole as f64, digits)),
            _ => fast_float2::parse_partial(text),
        };
        let Ok((value, len)) = parsed else { return (count, text) };
        (*sum, count, text) = (*sum + value, count + 1, &text[len..]);
    }
}

fn numbers(mut file: impl BufRead) -> Result<u64> {
    let (mut window, mut count, mut sum) = (Vec::new(), 0, 0.0);
    while file.by_ref().take(WINDOW_BYTES as u64).read_to_end(&mut window)? > 0 {
        file.read_until(b'\n', &mut window)?;
        let mut rest = &window[..];
        while !rest.is_empty() {
            let (parsed, markup) = parse_rows(rest, &mut sum);
            count += parsed;
            rest = memchr::memchr(b'\n', markup).map_or(&[], |newline| &markup[newline + 1..]);
        }
        window.clear();
    }
    black_box(sum);
    Ok(count)
}

fn main() -> Result<()> {
    let Arguments { floor, file } = Arguments::parse();
    let file = BufReader::with_capacity(WINDOW_BYTES, std::fs::File::open(file)?);
    let count = match floor {
        Floor::Inflate => inflate(file)?,
        Floor::Numbers => numbers(file)?,
    };
    ensure!(count > 0, "the file holds nothing of the kind");
    println!("{count}");
    Ok(())
}
