//! Writes one benchmark workload, and prints what it was made from.

use std::fs;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use tracemill_benches::{cube, darshan, files_under, otf2, tar, text};

#[derive(Clone, Copy, ValueEnum)]
enum Workload {
    DarshanSmall,
    DarshanArchive,
    DarshanMixed,
    DarshanWide,
    DarshanDxt,
    CubeDense,
    CubeDeep,
    CubeHuge,
    CubeMany,
    TauXml,
    TauText,
    Ga,
    Otf2,
    Otf2Small,
    Otf2Wide,
    Otf2Long,
}

/// Writes a workload, from the corpus that TRACEMILL_CORPUS names or else from the samples
#[derive(Parser)]
struct Arguments {
    workload: Workload,
    /// An absent or empty folder
    folder: PathBuf,
    /// Write a tenth of it
    #[arg(long)]
    tenth: bool,
}

/// Where real files come from.
struct Seeds {
    root: PathBuf,
    is_corpus: bool,
}

impl Seeds {
    fn find() -> Self {
        match std::env::var_os("TRACEMILL_CORPUS") {
            Some(folder) => Self { root: Path::new(&folder).join("corpus"), is_corpus: true },
            None => Self { root: Path::new(env!("CARGO_MANIFEST_DIR")).join("../samples"), is_corpus: false },
        }
    }

    fn path(&self, in_corpus: &str, in_samples: &str) -> PathBuf {
        println!("{}", if self.is_corpus { "corpus" } else { "samples" });
        self.root.join(if self.is_corpus { in_corpus } else { in_samples })
    }

    fn read(&self, in_corpus: &str, in_samples: &str) -> Result<Vec<u8>> {
        let path = self.path(in_corpus, in_samples);
        fs::read(&path).with_context(|| path.display().to_string())
    }

    fn darshan_logs(&self, below_bytes: usize) -> Result<Vec<Vec<u8>>> {
        let folder = self.path("darshan", "darshan/runtime");
        // The peers cannot read development builds, nor DXT records with thread ids.
        let is_usual = |path: &PathBuf| {
            !["odd", "derived", "generated", "dxt-threads.darshan"]
                .iter()
                .any(|name| path.starts_with(folder.join(name)))
        };
        let mut logs = files_under(&folder).filter(is_usual).map(fs::read).collect::<Result<Vec<_>, _>>()?;
        logs.retain(|log| darshan::is_zlib_log(log) && log.len() < below_bytes);
        ensure!(!logs.is_empty(), "no logs in {}", folder.display());
        Ok(logs)
    }
}

/// Lays logs out as Darshan does, in a folder per day. Each has a job id of its own, since equal content is one source.
fn write_archive(folder: &Path, logs: &[Vec<u8>], count: usize) -> Result<()> {
    const LOGS_PER_DAY: usize = 100;
    for (job, log) in logs.iter().cycle().take(count).enumerate() {
        let (months, day) = (job / LOGS_PER_DAY / 28, 1 + job / LOGS_PER_DAY % 28);
        let (year, month) = (2019 + months / 12, 1 + months % 12);
        let daily = folder.join(format!("{year}/{month}/{day}"));
        fs::create_dir_all(&daily)?;
        let name = format!("user{}_app_id{job}_{month}-{day}-{job}-1_1.darshan", job % 50);
        fs::write(daily.join(name), darshan::with_job(log, |copy| copy.id = job as u64))?;
    }
    Ok(())
}

/// Replaces each month of the first three years by a tarball.
fn pack_older_half(folder: &Path) -> Result<()> {
    for month in (0..36).map(|months| folder.join(format!("{}/{}", 2019 + months / 12, 1 + months % 12))) {
        let file = fs::File::create(month.with_extension("tar.gz"))?;
        tar::pack(&month, flate2::write::GzEncoder::new(file, flate2::Compression::default()))?.finish()?;
        fs::remove_dir_all(month)?;
    }
    Ok(())
}

fn create(folder: &Path, name: &str) -> Result<BufWriter<fs::File>> {
    Ok(BufWriter::new(fs::File::create(folder.join(name))?))
}

fn main() -> Result<()> {
    const WIDE_SAMPLE: &str =
        "darshan/runtime/demo_simulate_id1003-10189_12-25-51309-7289093167348506181_1.darshan";
    let Arguments { workload, folder, tenth } = Arguments::parse();
    let part = |whole: usize| if tenth { whole / 10 } else { whole };
    let seeds = Seeds::find();
    fs::create_dir_all(&folder)?;
    match workload {
        Workload::DarshanSmall => write_archive(&folder, &seeds.darshan_logs(8 << 10)?, part(20_000))?,
        Workload::DarshanArchive => {
            write_archive(&folder, &seeds.darshan_logs(8 << 10)?, 200_000)?;
            pack_older_half(&folder)?;
        }
        Workload::DarshanMixed => {
            let logs = seeds.darshan_logs(usize::MAX)?;
            write_archive(&folder, &logs, logs.len() * part(10))?;
        }
        Workload::CubeDense => cube::dense(part(1000), 4096, &mut create(&folder, "dense.cubex")?)?,
        Workload::CubeMany => {
            for number in 0..part(64) {
                // Their sizes differ a little, so that no two are equal.
                cube::dense(968 + number, 256, &mut create(&folder, &format!("{number}.cubex"))?)?;
            }
        }
        Workload::CubeHuge => cube::dense(part(16_384), 4096, &mut create(&folder, "huge.cubex")?)?,
        Workload::CubeDeep if seeds.is_corpus => {
            fs::write(folder.join("deep.cubex"), seeds.read("cube/metacg/sjeng.cubex", "")?)?
        }
        Workload::CubeDeep => cube::dense(18_647, 1, &mut create(&folder, "deep.cubex")?)?,
        Workload::TauXml => {
            let merged = seeds.read("tau/tau2/sunburst/tauprofile.xml", "tau/callpaths/tauprofile.xml")?;
            text::repeat_tau_ranks(
                &String::from_utf8_lossy(&merged),
                part(200_000_000),
                &mut create(&folder, "tauprofile.xml")?,
            )?;
        }
        Workload::TauText => {
            let profiles: Vec<_> =
                files_under(&seeds.path("tau/hatchet/cpi", "tau/multi/MULTI__TIME")).collect();
            for (rank, profile) in profiles.iter().cycle().take(part(4096)).enumerate() {
                fs::write(folder.join(format!("profile.{rank}.0.0")), fs::read(profile)?)?;
            }
        }
        Workload::Ga => {
            for process in 0..16 {
                text::ga_process(
                    process,
                    part(1_250_000) as _,
                    &mut create(&folder, &format!("{process:03}"))?,
                )?;
            }
        }
        Workload::Otf2 => otf2::ring(&folder, 16, 1, part(20_000_000) as u64 / 16 / otf2::EVENTS_PER_STEP)?,
        Workload::Otf2Small => otf2::ring(&folder, 16, 1, part(200_000) as u64 / 16 / otf2::EVENTS_PER_STEP)?,
        Workload::Otf2Wide => otf2::ring(&folder, part(12_500) as u64, 8, 2)?,
        Workload::Otf2Long => otf2::ring(&folder, 1, 1, part(800_000_000) as u64 / otf2::EVENTS_PER_STEP)?,
        Workload::DarshanWide => {
            let log = seeds.read("darshan/pydarshan/sample-badost.darshan", WIDE_SAMPLE)?;
            fs::write(
                folder.join("wide.darshan"),
                darshan::widen(&log, part(if seeds.is_corpus { 400 } else { 50_000 })),
            )?;
        }
        Workload::DarshanDxt => fs::write(
            folder.join("dxt.darshan"),
            darshan::dxt_log(part(1024) as _, 50_000_000_u64.div_ceil(1024)),
        )?,
    }
    Ok(())
}
