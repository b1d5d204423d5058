//! Bytes by rank and time, in a grid of fixed size.

const MOST_ROWS: u64 = 64;
/// The span for a job whose length is unknown. It doubles until the events fit.
const LEAST_SPAN: f64 = 1e-3;
const MOST_SPAN: f64 = 1e9;

/// A job's I/O over time.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    /// The seconds that the columns cover.
    pub span: f64,
    /// The ranks that each row stands for.
    pub ranks_per_row: u64,
    /// By row and column: the bytes read and written.
    pub rows: Vec<[[f64; 2]; Self::COLUMNS]>,
    /// What is known of no rank, and so is in no row.
    pub shared: Option<Box<[[f64; 2]; Self::COLUMNS]>>,
}

impl Timeline {
    /// The steps of time.
    pub const COLUMNS: usize = 100;

    /// For bytes of which the log does not tell who moved them.
    pub(crate) const UNKNOWN_RANK: i32 = -1;

    pub(crate) fn new(ranks: u64, seconds: Option<f64>) -> Self {
        let span = seconds.filter(|seconds| (LEAST_SPAN..MOST_SPAN).contains(seconds)).unwrap_or(LEAST_SPAN);
        let ranks_per_row = ranks.max(1).div_ceil(MOST_ROWS);
        Self {
            span,
            ranks_per_row,
            rows: vec![[[0.0; 2]; Self::COLUMNS]; ranks.max(1).div_ceil(ranks_per_row) as usize],
            shared: None,
        }
    }

    /// Spreads the bytes evenly from `start` to `end`. A negative rank stands for an unknown one.
    pub(crate) fn add(&mut self, rank: i32, direction: usize, [start, end]: [f64; 2], bytes: f64) {
        if !(bytes > 0.0 && (0.0..MOST_SPAN).contains(&start) && (start..MOST_SPAN).contains(&end)) {
            return;
        }
        // The last bin of a heatmap ends after the job does.
        while start >= self.span || end > 2.0 * self.span {
            self.span *= 2.0;
            for row in self.rows.iter_mut().chain(self.shared.as_deref_mut()) {
                *row = std::array::from_fn(|column| {
                    [0, 1].map(|side| row.iter().skip(2 * column).take(2).map(|cell| cell[side]).sum())
                });
            }
        }
        let row = match u64::try_from(rank)
            .ok()
            .or((self.rows.len() as u64 * self.ranks_per_row == 1).then_some(0))
            .and_then(|rank| self.rows.get_mut((rank / self.ranks_per_row) as usize))
        {
            Some(row) => row,
            None => &mut **self.shared.get_or_insert_with(|| Box::new([[0.0; 2]; Self::COLUMNS])),
        };
        let [from, to] = [start, end.min(self.span)].map(|time| time / self.span * Self::COLUMNS as f64);
        let first = (from as usize).min(Self::COLUMNS - 1);
        if to <= (first + 1) as f64 {
            return row[first][direction] += bytes;
        }
        for (column, cell) in row.iter_mut().enumerate().take(to.ceil() as usize).skip(first) {
            cell[direction] += bytes * (to.min(column as f64 + 1.0) - from.max(column as f64)) / (to - from);
        }
    }
}
