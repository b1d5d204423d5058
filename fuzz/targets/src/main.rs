//! Works on a corpus, which is a folder with a folder of inputs per target: `seed|replay FOLDER`.

use std::path::Path;
use std::{fs, io};

use tracemill_benches::files_under;
use tracemill_fuzz_targets::Target;

fn seed(target: Target, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    (target.seeds)()
        .iter()
        .enumerate()
        .try_for_each(|(number, seed)| fs::write(folder.join(format!("sample-{number}")), seed))
}

fn replay(target: Target, folder: &Path) -> io::Result<()> {
    files_under(folder).try_for_each(|path| fs::read(path).map(|input| (target.check)(&input)))
}

fn main() -> io::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (job, corpus): (fn(Target, &Path) -> _, _) = match &arguments[..] {
        [job, corpus] if job == "seed" => (seed, corpus),
        [job, corpus] if job == "replay" => (replay, corpus),
        _ => return Err(io::Error::other("expected `seed FOLDER` or `replay FOLDER`")),
    };
    tracemill_fuzz_targets::all().try_for_each(|target| job(target, &Path::new(corpus).join(target.name)))
}
