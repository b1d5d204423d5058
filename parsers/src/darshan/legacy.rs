//! Logs of formats 1.21 to 2.06: a job block, then records of one size. Compression is around the whole file.

use foldhash::HashMap;
use nom::number::Endianness;
use tracemill_core::{Cause, Cursor, Damage, Data, Next, Rows, Unit};

use super::counters::Layout;
use super::counters::legacy_counters;
use super::decode::{BLOCK_RECORDS, Block};
use super::grammar;
use super::mounts::{MountTable, MountTexts};
use super::records::{LegacyFormat, WORD};
use super::tables::LEGACY;
use super::tables::{base, file};
use tracemill_core::{Each, Fill, Null};

/// Where the parts of a record are.
struct Shape {
    layout: Layout,
    name_tail: std::ops::Range<usize>,
    device: Option<usize>,
}

impl Shape {
    fn new(format: LegacyFormat) -> Self {
        const BASE: usize = 2 * WORD;
        let (layout, name_tail) = if format.is_first_generation() {
            let mut layout = Layout::new(legacy_counters(), format.version, BASE);
            let counters_end = layout.record_bytes;
            layout.record_bytes += 16;
            (layout, counters_end..counters_end + 12)
        } else {
            (Layout::new(legacy_counters(), format.version, BASE + 16), BASE..BASE + 16)
        };
        let device = legacy_counters()
            .iter()
            .zip(&layout.offsets)
            .find(|(counter, _)| counter.name == "CP_DEVICE")
            .and_then(|(_, &offset)| offset);
        Self { layout, name_tail, device }
    }
}

pub(super) fn open(data: &Data, file_name: &str, format: LegacyFormat, out: &mut Rows) -> Next {
    out.set_version(format!("{}.{:02}", format.version / 100, format.version % 100));
    let in_job = |damage: Damage| damage.in_part("job").at(0);
    let Some(job_bytes) = format.job_bytes() else {
        return Err(in_job(
            Cause::Unsupported("only formats 1.21 to 1.24 and 2.00 to 2.06 are known".into()).into(),
        ));
    };
    let block = data.read(0..job_bytes).map_err(in_job)?;
    let (_, job) =
        grammar::legacy_job(&block, format).map_err(|_| in_job(Damage::truncated("a whole job record")))?;
    job.check().map_err(in_job)?;
    let mounts = MountTable::with_devices(job.mounts);
    job.append(file_name, None, &mounts, out);

    let shape = Shape::new(format);
    let (stored, record_bytes) = (data.len() - job_bytes, shape.layout.record_bytes as u64);
    // The runtime compresses whole records, so in a complete stream a remainder means another layout.
    if stored % record_bytes != 0 && data.was_inflated_whole() {
        let damage = Damage::malformed(
            format!("records of {record_bytes} bytes"),
            format_args!("{stored} bytes of another layout"),
        );
        return Err(damage.in_part("records").at(job_bytes));
    }
    let records = Records {
        cursor: data.cursor(job_bytes..data.len()),
        format,
        shape,
        by_device: mounts.by_device(),
        mounts,
        nprocs: job.nprocs,
    };
    Ok(if out.wants(&LEGACY) { vec![Box::new(records)] } else { Vec::new() })
}

struct Records {
    cursor: Cursor,
    format: LegacyFormat,
    shape: Shape,
    mounts: MountTable,
    by_device: HashMap<i64, MountTexts>,
    nprocs: i64,
}

impl Records {
    fn ranks(&self, block: Block<'_>) -> impl Iterator<Item = i64> {
        // Format 1 has a big-endian `i32`, and padding after it.
        let shift = if self.format.is_first_generation() { i32::BITS } else { 0 };
        block.words(WORD).map(move |word| word as i64 >> shift)
    }

    /// Returns the bytes used.
    fn append(&self, order: Endianness, out: &mut Rows) -> Result<usize, Damage> {
        let Shape { layout, name_tail, device } = &self.shape;
        let mut block = Block { bytes: self.cursor.window(), layout, order };
        let is_sound = |&(id, rank): &(u64, i64)| id != 0 && (-1..self.nprocs).contains(&rank);
        let count = block
            .words(0)
            .zip(self.ranks(block))
            .take(BLOCK_RECORDS.min(out.room(&LEGACY)))
            .take_while(is_sound)
            .count();
        if count == 0 {
            return match block.words(0).zip(self.ranks(block)).next() {
                Some((id, rank)) => Err(Damage::malformed(
                    "a record of a rank of the job",
                    format_args!("id {id} and rank {rank}"),
                )),
                None => Ok(0),
            };
        }
        block.bytes = &block.bytes[..count * layout.record_bytes];
        let mut rows = out.append(&LEGACY, count);
        base::Values {
            record_id: Each(block.words(0)),
            rank: Each(self.ranks(block).map(|rank| rank as i32)),
        }
        .fill(&mut rows);
        let records = block.bytes.chunks_exact(layout.record_bytes);
        let file_name = Each(records.map(|record| grammar::until_nul(&record[name_tail.clone()])));
        if let Some(offset) = device {
            let mounts: Vec<_> = block
                .words(*offset)
                .map(|device| self.by_device.get(&device.cast_signed()).copied())
                .collect();
            let [mount_point, fs_type] = self.mounts.texts_of(mounts.iter().copied());
            file::Values { file_name, mount_point, fs_type }.fill(&mut rows);
        } else {
            file::Values { file_name, mount_point: Null, fs_type: Null }.fill(&mut rows);
        }
        block.fill_counters(legacy_counters(), &mut rows);
        Ok(block.bytes.len())
    }
}

impl Unit for Records {
    fn run(mut self: Box<Self>, out: &mut Rows) -> Next {
        loop {
            let position = self.cursor.position();
            let locate = |damage: Damage| damage.in_part("records").at(position);
            let used = self.append(self.format.order, out).map_err(locate)?;
            self.cursor.consume(used);
            if used == 0 && !self.cursor.fill().map_err(locate)? {
                return if self.cursor.window().is_empty() {
                    Ok(Vec::new())
                } else {
                    Err(locate(Damage::truncated("the rest of a record")))
                };
            }
            if used > 0 && out.is_full() {
                return Ok(vec![self]);
            }
        }
    }
}
