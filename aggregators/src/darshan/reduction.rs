//! Folds records of one module into one, by the rule of each counter.

use tracemill_parsers::darshan::Module;
use tracemill_parsers::darshan::counters::{Counter, Rule};

use super::records::{Activity, Number, Records, position};
use crate::spread::Spread;

const SLOTS: usize = 4;

/// The positions of one table of most common values: each slot's parts, and its count.
type TopFour = [(Vec<usize>, usize); SLOTS];

fn top_four(module: Module, family: &str) -> Option<TopFour> {
    let slot = |number: usize| {
        let prefix = format!("{family}{number}_");
        let count = position(module, &format!("{prefix}COUNT"))?;
        let is_part =
            |&index: &usize| index != count && module.counters()[index].short_name.starts_with(&prefix);
        Some(((0..module.counters().len()).filter(is_part).collect(), count))
    };
    Some([slot(1)?, slot(2)?, slot(3)?, slot(4)?])
}

/// The positions that a module's rules refer to.
#[derive(Debug)]
struct Links {
    activity: Activity,
    top_fours: Vec<TopFour>,
    /// The size and the time of the slowest read, and of the slowest write.
    slowest_operations: Vec<[usize; 2]>,
    /// The rank, bytes and time of the fastest rank, and of the slowest.
    extremes: Vec<[usize; 3]>,
    /// Of time and of bytes.
    variances: Vec<usize>,
}

/// Records of one module, combined in the order in which they are added.
///
/// Counts, bytes and times add up; settings take the last value; timestamps take the first start
/// and the last end; the slowest operation keeps its size; and the four most common accesses are
/// merged. While all records are of one file, it also finds the fastest and slowest rank and the
/// population variance of the ranks' time and bytes.
#[derive(Clone, Debug)]
pub struct Reduction {
    module: Module,
    is_compatible: bool,
    links: std::sync::Arc<Links>,
    values: Vec<Option<Number>>,
    first_id: Option<u64>,
    is_one_file: bool,
    spreads: [Spread; 2],
}

impl Reduction {
    /// A reduction that leaves out unmeasured and negative values.
    pub fn new(module: Module) -> Self {
        Self::with(module, false)
    }

    /// A reduction with the arithmetic of `darshan-parser --total`: -1 enters the sums, and variances are 0.
    pub fn compatible(module: Module) -> Self {
        Self::with(module, true)
    }

    fn with(module: Module, is_compatible: bool) -> Self {
        let find = |name: String| position(module, &name);
        let operation =
            |kind| Some([find(format!("MAX_{kind}_TIME_SIZE"))?, find(format!("F_MAX_{kind}_TIME"))?]);
        let extreme = |kind| {
            Some([
                find(format!("{kind}_RANK"))?,
                find(format!("{kind}_RANK_BYTES"))?,
                find(format!("F_{kind}_RANK_TIME"))?,
            ])
        };
        let links = Links {
            activity: Activity::new(module, is_compatible),
            top_fours: ["STRIDE", "ACCESS"]
                .into_iter()
                .filter_map(|family| top_four(module, family))
                .collect(),
            slowest_operations: ["READ", "WRITE"].into_iter().filter_map(operation).collect(),
            extremes: ["FASTEST", "SLOWEST"].into_iter().filter_map(extreme).collect(),
            variances: ["TIME", "BYTES"]
                .into_iter()
                .filter_map(|kind| find(format!("F_VARIANCE_RANK_{kind}")))
                .collect(),
        };
        let values =
            module.counters().iter().map(|counter| is_compatible.then(|| Number::of(counter, 0))).collect();
        Self {
            module,
            is_compatible,
            links: links.into(),
            values,
            first_id: None,
            is_one_file: true,
            spreads: Default::default(),
        }
    }

    /// Each counter with its value so far; `None` if no record has measured it.
    pub fn values(&self) -> impl Iterator<Item = (&'static Counter, Option<Number>)> {
        self.module.counters().iter().zip(self.values.iter().copied())
    }

    /// Adds one record.
    pub fn add(&mut self, records: &Records<'_>, row: usize) {
        let (links, is_first) = (self.links.clone(), self.first_id.is_none());
        self.is_one_file &= *self.first_id.get_or_insert(records.id(row)) == records.id(row);
        if self.module == Module::Bgq && !is_first {
            return;
        }
        for &[size, time] in &links.slowest_operations {
            let incoming = self.incoming(records, time, row);
            if incoming.is_some() && incoming > self.values[time] {
                self.values[size] = self.incoming(records, size, row);
            }
        }
        for (index, counter) in self.module.counters().iter().enumerate() {
            if let Some(incoming) = self.incoming(records, index, row) {
                self.values[index] = self.combine(counter, self.values[index], incoming);
            }
        }
        links.top_fours.iter().for_each(|table| self.merge_top_four(table, records, row));
        self.compare_ranks(&links, is_first, records, row);
    }

    fn incoming(&self, records: &Records<'_>, counter: usize, row: usize) -> Option<Number> {
        let is_quantity = !matches!(self.module.counters()[counter].rule, Rule::Last | Rule::Key);
        match records.measured(counter, row) {
            _ if self.is_compatible => Some(records.stored(counter, row)),
            value => value.filter(|value| !is_quantity || value.float() >= 0.0),
        }
    }

    fn combine(&self, counter: &Counter, held: Option<Number>, incoming: Number) -> Option<Number> {
        match (counter.rule, held, incoming) {
            (Rule::Sum, _, _) if self.is_compatible && counter.name == "DAOS_NB_OPS" => held,
            (Rule::Sum, Some(Number::Integer(held)), Number::Integer(incoming)) => {
                let resets =
                    self.is_compatible && matches!(self.module, Module::Posix | Module::Dfs | Module::Daos);
                Some(Number::Integer(held.saturating_add(incoming).max(if resets { -1 } else { i64::MIN })))
            }
            (Rule::Sum, Some(held), _) => Some(Number::Float(held.float() + incoming.float())),
            (Rule::Max | Rule::Any, Some(held), _) => Some(if incoming > held { incoming } else { held }),
            (Rule::Earliest, Some(held), _) => {
                Some(if incoming.float() > 0.0 && (held.float() == 0.0 || incoming < held) {
                    incoming
                } else {
                    held
                })
            }
            (Rule::SizeOfSlowest | Rule::TopFour | Rule::Spread, ..) => held,
            _ => Some(incoming),
        }
    }

    /// Darshan's own merge: known values gain their counts in place, and new ones are inserted in order.
    fn merge_top_four(&mut self, table: &TopFour, records: &Records<'_>, row: usize) {
        type Entry = (i64, Vec<i64>);
        let read = |value: &dyn Fn(usize) -> i64| -> Vec<Entry> {
            table
                .iter()
                .map(|(parts, count)| (value(*count), parts.iter().map(|&part| value(part)).collect()))
                .collect()
        };
        let mut held = read(&|index| self.values[index].map_or(0, Number::integer));
        let mut incoming = read(&|index| self.incoming(records, index, row).map_or(0, Number::integer));
        if self.module == Module::MpiIo && incoming[0].1[0] == 0 {
            incoming.clear();
        }
        incoming.retain(|(count, value)| {
            let same = held.iter_mut().filter(|entry| entry.1 == *value);
            same.map(|entry| entry.0 = entry.0.saturating_add(*count)).count() == 0
        });
        for entry in incoming.into_iter().take_while(|(_, value)| value[0] != 0) {
            let Some(place) = held.iter().position(|held| *held <= entry) else { break };
            held.insert(place, entry);
            held.truncate(SLOTS);
        }
        for ((parts, count), entry) in table.iter().zip(held) {
            for (&index, value) in parts.iter().zip(entry.1).chain([(count, entry.0)]) {
                self.values[index] = Some(Number::Integer(value));
            }
        }
    }

    fn compare_ranks(&mut self, links: &Links, is_first: bool, records: &Records<'_>, row: usize) {
        let ([read, written], [reading, writing, metadata]) =
            (links.activity.bytes(records, row), links.activity.times(records, row));
        let (bytes, time) = (read.saturating_add(written), reading + writing + metadata);
        let is_shared = records.rank(row) == -1;
        for (extreme, wins) in
            links.extremes.iter().zip([std::cmp::Ordering::Less, std::cmp::Ordering::Greater])
        {
            let offered = match is_shared {
                _ if !self.is_one_file => [Number::Integer(-1), Number::Integer(-1), Number::Float(0.0)]
                    .map(|none| self.is_compatible.then_some(none)),
                true => extreme.map(|index| self.incoming(records, index, row)),
                false => {
                    [Number::Integer(records.rank(row).into()), Number::Integer(bytes), Number::Float(time)]
                        .map(Some)
                }
            };
            if is_first || !self.is_one_file || offered[2].partial_cmp(&self.values[extreme[2]]) == Some(wins)
            {
                extreme.iter().zip(offered).for_each(|(&index, value)| self.values[index] = value);
            }
        }
        for ((&index, spread), value) in links
            .variances
            .iter()
            .zip(&mut self.spreads)
            .zip([time, bytes as f64])
            .filter(|_| !self.is_compatible)
        {
            spread.add(value);
            self.values[index] = match (is_shared, is_first) {
                (true, true) => records.measured(index, row),
                // A shared record no longer has its ranks' own values.
                (false, _) if self.is_one_file && (is_first || self.values[index].is_some()) => {
                    spread.variance(0).map(Number::Float)
                }
                _ => None,
            };
        }
    }
}
