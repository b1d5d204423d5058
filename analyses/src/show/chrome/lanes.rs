//! Spreads the events of one track over lanes, so that none overlap. Viewers drop those that do.

/// A lane remembers so many busy stretches, and then joins neighbours. That can only cost further lanes.
const MOST_STRETCHES: usize = 1024;

/// For each lane, the stretches in which it is busy, in order.
#[derive(Debug, Default)]
pub(super) struct Lanes(Vec<Vec<[i64; 2]>>);

impl Lanes {
    /// Returns the first lane that is free from `start` to `end`. Events can come in any order.
    pub(super) fn take(&mut self, [start, end]: [i64; 2]) -> usize {
        let place_in = |busy: &Vec<[i64; 2]>| {
            let place = busy.partition_point(|&[_, until]| until <= start);
            busy.get(place).is_none_or(|&[from, _]| from >= end).then_some(place)
        };
        let free = self.0.iter().enumerate().find_map(|(lane, busy)| Some((lane, place_in(busy)?)));
        let (lane, place) = free.unwrap_or_else(|| {
            self.0.push(Vec::new());
            (self.0.len() - 1, 0)
        });
        let busy = &mut self.0[lane];
        busy.insert(place, [start, end]);
        if busy.len() > MOST_STRETCHES {
            *busy = busy.chunks(2).map(|pair| [pair[0][0], pair[pair.len() - 1][1]]).collect();
        }
        lane
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_an_event_that_overlaps_takes_a_further_lane() {
        let mut lanes = super::Lanes::default();
        let events = [[10, 20], [20, 30], [0, 10], [15, 25], [12, 16], [40, 50], [30, 40]];
        assert_eq!(events.map(|event| lanes.take(event)), [0, 0, 0, 1, 2, 0, 0]);
    }
}
