//! Divides a trace's locations among units. Small processes share one, and long ones take turns.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use tracemill_core::{Next, Rows, Unit};

use super::crew::Crew;
use super::reader::Wants;
use super::shared::{Conclusion, Shared};
use super::trace::{CPU_THREAD, Location};

/// A process with more events than this gives way to the next after as many.
const BYTES_PER_TURN: u64 = 1 << 20;
/// So many long processes take turns until all have ended. Each holds a file and its call paths meanwhile.
const LONG_PER_WAVE: u64 = 128;

/// The parts of a turn, from the most significant: the wave, the round, and the position within the wave.
const ROUND_BITS: u32 = 22;
const POSITION_BITS: u32 = 26;

struct Lane {
    shared: Arc<Shared>,
    crew: Option<Crew>,
    later: VecDeque<Range<u32>>,
    first_turn: u64,
    is_long: bool,
}

impl Unit for Lane {
    fn turn(&self) -> u64 {
        let rounds =
            self.crew.as_ref().filter(|_| self.is_long).map_or(0, |crew| crew.bytes_read / BYTES_PER_TURN);
        self.first_turn + (rounds.min((1 << ROUND_BITS) - 1) << POSITION_BITS)
    }

    fn memory(&self) -> usize {
        if self.is_long { self.shared.event_chunk_bytes as usize } else { 0 }
    }

    fn run(mut self: Box<Self>, out: &mut Rows) -> Next {
        let (wants, turn) = (Wants::of(out), self.turn());
        loop {
            let Some(mut crew) = self.crew.take().or_else(|| self.later.pop_front().map(Crew::new)) else {
                return Ok(Vec::new());
            };
            if crew.step(&self.shared, wants, out) {
                self.crew = Some(crew);
            } else if self.later.is_empty() {
                return Ok(Vec::new());
            }
            if out.is_full() || self.turn() != turn {
                return Ok(vec![self]);
            }
        }
    }
}

/// The units for these locations, and the last one.
pub(super) fn divide(
    shared: &Arc<Shared>,
    is_wanted: impl Fn(&Location) -> bool,
    piece_bytes: u64,
) -> Vec<Box<dyn Unit>> {
    let has_shared_state = shared.trace.has_shared_state();
    let are_one_crew = |a: &Location, b: &Location| {
        has_shared_state && (a.rank, a.group) == (b.rank, b.group) && [a.kind, b.kind] == [CPU_THREAD; 2]
    };
    let (mut lanes, mut start, mut long, mut packed) = (Vec::<Lane>::new(), 0, 0, u64::MAX);
    for crew in shared.trace.locations.chunk_by(are_one_crew) {
        let locations = start..start + crew.len() as u32;
        start = locations.end;
        let sizes =
            || crew.iter().filter_map(|location| Some(shared.file_of(location.id, "evt")?.stored_bytes()));
        if !is_wanted(&crew[0]) || sizes().next().is_none() {
            continue;
        }
        let (bytes, wave) = (sizes().sum::<u64>(), (long / LONG_PER_WAVE).min(u16::MAX as u64 - 1));
        let is_long = bytes > BYTES_PER_TURN;
        match lanes.last_mut().filter(|last| !is_long && !last.is_long && packed < piece_bytes) {
            Some(last) => last.later.push_back(locations),
            None => {
                let first_turn = wave << (ROUND_BITS + POSITION_BITS)
                    | (lanes.len() as u64 + 1).min((1 << POSITION_BITS) - 1);
                lanes.push(Lane {
                    shared: shared.clone(),
                    crew: None,
                    later: [locations].into(),
                    first_turn,
                    is_long,
                });
                packed = 0;
            }
        }
        (packed, long) = (packed + bytes, long + u64::from(is_long));
    }
    let lanes = lanes.into_iter().map(|lane| Box::new(lane) as Box<dyn Unit>);
    lanes.chain([Box::new(Conclusion(shared.clone())) as _]).collect()
}
