//! OTF2 traces written from scratch.

use std::io::{self, Write};
use std::path::Path;

/// The ids of some events.
pub mod event {
    #![allow(missing_docs)]
    pub const ENTER: u8 = 12;
    pub const LEAVE: u8 = 13;
    pub const SEND: u8 = 14;
    pub const RECEIVE: u8 = 18;
    pub const COLLECTIVE_BEGIN: u8 = 22;
    pub const COLLECTIVE_END: u8 = 23;
}

/// The least that the format allows.
pub const CHUNK_BYTES: usize = 256 << 10;
/// The regions after the program's own, in this order.
pub const MPI_CALLS: [&str; 3] = ["MPI_Send", "MPI_Recv", "MPI_Allreduce"];
const UNDEFINED: u64 = u64::MAX;
const MPI: u8 = 4;

/// A field of a record.
#[derive(Clone, Copy, Debug)]
pub enum Field<'a> {
    /// One byte.
    Byte(u8),
    /// As many bytes as it needs, after their number.
    Number(u64),
    /// Eight bytes.
    Fixed(u64),
    /// With a NUL after it.
    Text(&'a str),
}

use Field::{Byte, Fixed, Number, Text};

fn put(field: Field<'_>, is_big_endian: bool, out: &mut Vec<u8>) {
    let low_bytes = |value: u64, count: usize, out: &mut Vec<u8>| match is_big_endian {
        true => out.extend(&value.to_be_bytes()[8 - count..]),
        false => out.extend(&value.to_le_bytes()[..count]),
    };
    match field {
        Byte(byte) => out.push(byte),
        Number(UNDEFINED) => out.push(0xff),
        Number(value) => {
            let count = (u64::BITS - value.leading_zeros()).div_ceil(8);
            out.push(count as u8);
            low_bytes(value, count as usize, out);
        }
        Fixed(value) => low_bytes(value, 8, out),
        Text(text) => out.extend(text.bytes().chain([0])),
    }
}

/// A file of definitions or events, which is written a chunk at a time.
#[derive(Debug)]
pub struct Records<W> {
    out: W,
    is_big_endian: bool,
    chunk: Vec<u8>,
    /// The events before this chunk, and with it.
    events: [u64; 2],
    records: u64,
}

impl<W: Write> Records<W> {
    fn new(out: W, is_big_endian: bool) -> Self {
        Self { out, is_big_endian, chunk: Vec::new(), events: [0; 2], records: 0 }
    }

    fn write_chunk(&mut self, is_last: bool) -> io::Result<()> {
        let mut bytes = vec![3, if self.is_big_endian { 0x23 } else { 0x42 }];
        [self.events[0] + 1, self.events[1]]
            .into_iter()
            .for_each(|number| put(Fixed(number), self.is_big_endian, &mut bytes));
        bytes.append(&mut self.chunk);
        if is_last {
            bytes.extend([2, 1])
        } else {
            bytes.resize(CHUNK_BYTES, 0)
        }
        self.events[0] = self.events[1];
        self.out.write_all(&bytes)
    }

    fn add(&mut self, ticks: Option<u64>, kind: u8, fields: &[Field<'_>]) -> io::Result<()> {
        const ROOM_FOR_FRAMING: usize = 64;
        let mut body = Vec::with_capacity(32);
        fields.iter().for_each(|&field| put(field, self.is_big_endian, &mut body));
        if self.chunk.len() + body.len() + ROOM_FOR_FRAMING > CHUNK_BYTES && !self.chunk.is_empty() {
            self.write_chunk(false)?;
        }
        let mut head: Vec<_> =
            ticks.into_iter().flat_map(|ticks| [Byte(5), Fixed(ticks)]).chain([Byte(kind)]).collect();
        match body.len() {
            _ if ticks.is_some() && matches!(kind, event::ENTER | event::LEAVE) => {}
            short @ ..0xff => head.push(Byte(short as u8)),
            long => head.extend([Byte(0xff), Fixed(long as u64)]),
        }
        head.into_iter().for_each(|field| put(field, self.is_big_endian, &mut self.chunk));
        self.chunk.extend(body);
        self.events[1] += u64::from(ticks.is_some());
        self.records += 1;
        Ok(())
    }

    /// Adds an event.
    pub fn event(&mut self, ticks: u64, kind: u8, fields: &[Field<'_>]) -> io::Result<()> {
        self.add(Some(ticks), kind, fields)
    }
}

/// A trace of an MPI program, whose clock counts nanoseconds from 0. Its regions are `r0`, `r1` and so on, and then
/// the [`MPI_CALLS`]. Communicator 0 is the world.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trace {
    /// Sixteen share a node.
    pub ranks: u64,
    /// Each rank's. Only the first is in the list of the world.
    pub threads: u64,
    /// The program's own.
    pub regions: u64,
    /// What the definitions state.
    pub length: u64,
    /// The order of its bytes.
    pub is_big_endian: bool,
    /// Whether each location has a table of regions, and a clock that is ahead by its rank.
    pub has_local_definitions: bool,
}

impl Trace {
    /// The id under which a rank records a region.
    pub fn local_id(&self, rank: u64, region: u64) -> Field<'static> {
        Number(if self.has_local_definitions { (region + rank) % self.all_regions() } else { region })
    }

    /// The ticks under which a rank records a time.
    pub fn local_time(&self, rank: u64, time: u64) -> u64 {
        if self.has_local_definitions { time + rank } else { time }
    }

    fn all_regions(&self) -> u64 {
        self.regions + MPI_CALLS.len() as u64
    }

    fn write_definitions(&self, events: &[u64], file: &mut Records<impl Write>) -> io::Result<()> {
        let (nodes, none) = (self.ranks.div_ceil(16), Number(UNDEFINED));
        let mut define = |kind: u8, fields: &[Field<'_>]| file.add(None, kind, fields);
        define(5, &[Number(1_000_000_000), Number(0), Number(self.length), none])?;
        let names = (0..self.regions).map(|region| format!("r{region}")).chain(MPI_CALLS.map(str::to_owned));
        let names = names.chain(["node".to_owned()]).chain((0..nodes).map(|node| format!("n{node}")));
        names.zip(0..).try_for_each(|(name, id)| define(10, &[Number(id), Text(&name)]))?;
        for node in 0..nodes {
            define(
                12,
                &[Number(node), Number(self.all_regions() + 1 + node), Number(self.all_regions()), none],
            )?;
        }
        (0..self.ranks)
            .try_for_each(|rank| define(13, &[Number(rank), none, Byte(1), Number(rank / 16), none]))?;
        for ((rank, thread), &events) in self.locations().zip(events) {
            define(14, &[Number(thread << 32 | rank), none, Byte(1), Number(events), Number(rank)])?;
        }
        for region in 0..self.all_regions() {
            let (id, paradigm) = (Number(region), Byte(if region < self.regions { 2 } else { MPI }));
            define(
                15,
                &[id, id, none, Byte(0), none, Number(0), Number(0), id, Byte(1), paradigm, Number(0)],
            )?;
        }
        for (group, kind) in [(0, 4), (1, 5)] {
            let head = [Number(group), none, Byte(0), Number(self.ranks)];
            define(
                18,
                &Vec::from_iter(head.into_iter().chain((0..self.ranks).map(Number)).chain([
                    Byte(kind),
                    Byte(MPI),
                    Number(0),
                ])),
            )?;
        }
        define(22, &[Number(0), none, Number(1), none, Number(0)])?;
        file.write_chunk(true)
    }

    fn write_local_definitions(&self, rank: u64, file: &mut Records<impl Write>) -> io::Result<()> {
        let count = self.all_regions();
        let global = (0..count).map(|local| Number((local + count - rank % count) % count));
        file.add(None, 5, &Vec::from_iter([Byte(3), Number(count), Byte(0)].into_iter().chain(global)))?;
        for time in [0, self.length.max(1)] {
            // A negative number takes all eight bytes.
            file.add(None, 6, &[Fixed(time), Number(rank.wrapping_neg()), Fixed(0)])?;
        }
        file.write_chunk(true)
    }

    fn locations(&self) -> impl Iterator<Item = (u64, u64)> {
        (0..self.ranks).flat_map(|rank| (0..self.threads.max(1)).map(move |thread| (rank, thread)))
    }

    /// Writes `traces.otf2` and its files into `folder`. `record` gives the events of a rank's thread.
    pub fn write(
        &self,
        folder: &Path,
        mut record: impl FnMut(u64, u64, &mut Records<std::fs::File>) -> io::Result<()>,
    ) -> io::Result<()> {
        let create = |name: &str| {
            std::fs::File::create(folder.join(name)).map(|file| Records::new(file, self.is_big_endian))
        };
        std::fs::create_dir_all(folder.join("traces"))?;
        let mut events = Vec::new();
        for (rank, thread) in self.locations() {
            let id = thread << 32 | rank;
            let mut file = create(&format!("traces/{id}.evt"))?;
            record(rank, thread, &mut file).and_then(|()| file.write_chunk(true))?;
            events.push(file.records);
            if self.has_local_definitions {
                self.write_local_definitions(rank, &mut create(&format!("traces/{id}.def"))?)?;
            }
        }
        let mut definitions = create("traces.def")?;
        self.write_definitions(&events, &mut definitions)?;
        let (chunk, mut anchor) =
            (Fixed(CHUNK_BYTES as u64), vec![3, if self.is_big_endian { 0x23 } else { 0x42 }]);
        anchor.extend(b"OTF2\0\x03\x02\x03\x02\0");
        let counts = [Fixed(events.len() as u64), Fixed(definitions.records)];
        for field in [chunk, chunk, Byte(1), Byte(1)]
            .into_iter()
            .chain(counts)
            .chain(["", "tracemill-benches", ""].map(Text))
        {
            put(field, self.is_big_endian, &mut anchor);
        }
        // No properties, an id of 0, and no snapshots or thumbnails.
        anchor.extend([0; 20].into_iter().chain([2, 1, 0]));
        std::fs::write(folder.join("traces.otf2"), anchor)
    }
}

/// The events of one step of a [`ring`].
pub const EVENTS_PER_STEP: u64 = 36;

/// A program that calls 400 regions nested four deep. Each step ends with an exchange in a ring, and an allreduce.
pub fn ring(folder: &Path, ranks: u64, threads: u64, steps: u64) -> io::Result<()> {
    const STEP: u64 = 100_000;
    const REGIONS: u64 = 400;
    const ALLREDUCE: u8 = 11;
    let trace = Trace {
        ranks,
        threads,
        regions: REGIONS,
        length: steps * STEP,
        is_big_endian: false,
        has_local_definitions: true,
    };
    trace.write(folder, |rank, thread, file| {
        let mut random = fastrand::Rng::with_seed(thread << 32 | rank);
        for step in 0..steps {
            let mut now = step * STEP;
            let mut record = |earliest: u64, kind, fields: &[Field<'_>]| {
                now = now.max(step * STEP + earliest) + random.u64(1..2000);
                file.event(trace.local_time(rank, now), kind, fields)
            };
            for tower in 0..3 {
                let regions =
                    (0..4).map(|depth| [trace.local_id(rank, (step * 3 + tower) % 100 * 4 + depth)]);
                regions.clone().try_for_each(|region| record(0, event::ENTER, &region))?;
                regions.rev().try_for_each(|region| record(0, event::LEAVE, &region))?;
            }
            if thread > 0 {
                continue;
            }
            let [send, receive, allreduce] = [0, 1, 2].map(|call| [trace.local_id(rank, REGIONS + call)]);
            let message = |peer: u64| [Number(peer % ranks), Number(0), Number(7), Number(8192)];
            let outer = [trace.local_id(rank, 0)];
            record(0, event::ENTER, &outer)?;
            record(0, event::ENTER, &send)?;
            record(0, event::SEND, &message(rank + 1))?;
            record(0, event::LEAVE, &send)?;
            record(0, event::ENTER, &receive)?;
            record(60_000, event::RECEIVE, &message(rank + ranks - 1))?;
            record(0, event::LEAVE, &receive)?;
            record(0, event::ENTER, &allreduce)?;
            record(0, event::COLLECTIVE_BEGIN, &[])?;
            record(
                80_000,
                event::COLLECTIVE_END,
                &[Byte(ALLREDUCE), Number(0), Number(UNDEFINED), Number(8), Number(8)],
            )?;
            record(0, event::LEAVE, &allreduce)?;
            record(0, event::LEAVE, &outer)?;
        }
        Ok(())
    })
}
