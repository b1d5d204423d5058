//! A stable sort of more events than memory holds.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

const EVENT_BYTES: usize = size_of::<Event>();

/// The start or end of an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Event {
    pub(super) time: i64,
    /// The process, the patch, the op, and 1 for a start or -1 for an end.
    pub(super) fields: [i32; 7],
}

impl Event {
    fn write(self, out: &mut impl Write) -> io::Result<()> {
        let mut bytes = [0; EVENT_BYTES];
        bytes
            .iter_mut()
            .zip(self.time.to_ne_bytes().iter().chain(self.fields.map(i32::to_ne_bytes).as_flattened()))
            .for_each(|(to, from)| *to = *from);
        out.write_all(&bytes)
    }

    fn read(from: &mut impl Read) -> io::Result<Self> {
        let (mut time, mut fields) = ([0; 8], [[0; 4]; 8]);
        from.read_exact(&mut time).and_then(|()| from.read_exact(fields.as_flattened_mut()))?;
        Ok(Self {
            time: i64::from_ne_bytes(time),
            fields: std::array::from_fn(|index| i32::from_ne_bytes(fields[index])),
        })
    }
}

/// A stable sort by time, which spills sorted piles to temporary files.
#[derive(Debug, Default)]
pub(super) struct Sorter {
    pub(super) unsorted: Vec<Event>,
    piles: Vec<(File, usize)>,
    pub(super) count: usize,
}

impl Sorter {
    pub(super) fn spill(&mut self, folder: &std::path::Path) -> io::Result<()> {
        self.unsorted.sort_by_key(|event| event.time);
        let (mut out, len) = (BufWriter::new(tempfile::tempfile_in(folder)?), self.unsorted.len());
        self.unsorted.drain(..).try_for_each(|event| event.write(&mut out))?;
        out.rewind()?;
        self.piles.push((out.into_inner()?, len));
        Ok(())
    }

    pub(super) fn drain(mut self, mut take: impl FnMut(Event) -> io::Result<()>) -> io::Result<()> {
        self.unsorted.sort_by_key(|event| event.time);
        let spilled = self.piles.into_iter().map(|(file, len)| {
            let mut file = BufReader::new(file);
            Box::new((0..len).map(move |_| Event::read(&mut file))) as Box<dyn Iterator<Item = _>>
        });
        let mut piles: Vec<_> = spilled.chain([Box::new(self.unsorted.into_iter().map(Ok)) as _]).collect();
        // On a tie the earlier pile goes first, which keeps the order of arrival.
        let mut heads = BinaryHeap::new();
        let mut due = 0..piles.len();
        loop {
            for pile in due {
                heads.extend(
                    piles[pile].next().transpose()?.map(|event: Event| Reverse((event.time, pile, event))),
                );
            }
            let Some(Reverse((_, pile, event))) = heads.pop() else { return Ok(()) };
            take(event)?;
            due = pile..pile + 1;
        }
    }
}
