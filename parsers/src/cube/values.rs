//! The unit that computes one metric's inclusive and exclusive values.
//!
//! The call tree is walked once, children first. Each metric involved keeps one running row per
//! ancestor that has a finished child, so memory is at most depth times row width.

use std::sync::Arc;

use foldhash::HashMap;
use tracemill_core::{Damage, Dictionary, Entry, Lease, Limit, Next, Rows, Unit};

use super::cubepl::{Operands, Side};
use super::plan::{Plan, Recipe};
use super::profile::Profile;
use super::records::MetricKind;
use super::stored::StoredRows;
use super::tables::{tuples, values};
use super::value_type::ValueType;
use crate::cube::limits::STEPS;
use tracemill_core::{Each, Lists};

/// The lanes of every location. Empty stands for all zeros, which most rows of a sparse metric are.
type Row = Vec<f64>;

type Operation = fn(ValueType, &mut [f64], &[f64]);

/// One of the metrics that a unit evaluates.
struct Evaluated {
    metric: usize,
    value_type: ValueType,
    stored: Option<StoredRows>,
    inclusive: Row,
    exclusive: Row,
    /// The combined inclusive values of the finished children, with their parent's depth.
    running: Vec<(u32, Row)>,
    spare: Vec<Row>,
    /// For a compound type: the inclusive and exclusive cells, each as one number.
    numbers: [Row; 2],
}

impl Evaluated {
    fn combine(value_type: ValueType, row: &mut Row, other: &Row, operation: Operation) {
        if !other.is_empty() {
            row.resize(other.len(), 0.0);
            operation(value_type, row, other);
        } else if !value_type.ignores_zeros() && !row.is_empty() {
            let zeros = vec![0.0; row.len()];
            operation(value_type, row, &zeros);
        }
    }

    /// Derives the side that was not computed from the one that was, and passes the node up to its parent.
    fn complete(&mut self, known: Side, depth: u32) {
        let children = self.running.pop_if(|(parent_depth, _)| *parent_depth == depth).map(|(_, row)| row);
        let (derived, operation): (_, Operation) = match known {
            Side::Exclusive => {
                self.inclusive.clone_from(&self.exclusive);
                (&mut self.inclusive, ValueType::add)
            }
            Side::Inclusive => {
                self.exclusive.clone_from(&self.inclusive);
                (&mut self.exclusive, ValueType::subtract)
            }
        };
        if let Some(children) = children {
            Self::combine(self.value_type, derived, &children, operation);
            self.spare.push(children);
        }
        match (depth.checked_sub(1), self.running.last_mut()) {
            (Some(parent), Some((running, siblings))) if *running == parent => {
                Self::combine(self.value_type, siblings, &self.inclusive, ValueType::add)
            }
            (Some(parent), _) => {
                let mut first = self.spare.pop().unwrap_or_default();
                first.clone_from(&self.inclusive);
                self.running.push((parent, first));
            }
            (None, _) => {}
        }
        for (numbers, lanes) in self
            .numbers
            .iter_mut()
            .zip([&self.inclusive, &self.exclusive])
            .filter(|_| self.value_type.is_compound())
        {
            numbers.clear();
            numbers
                .extend(lanes.chunks_exact(self.value_type.lanes()).map(|cell| self.value_type.number(cell)));
        }
    }

    /// A number per location, or nothing if all are 0.
    fn numbers(&self, side: Side) -> &[f64] {
        match (side, self.value_type.is_compound()) {
            (Side::Inclusive, false) => &self.inclusive,
            (Side::Exclusive, false) => &self.exclusive,
            (Side::Inclusive, true) => &self.numbers[0],
            (Side::Exclusive, true) => &self.numbers[1],
        }
    }

    fn memory(&self) -> usize {
        let rows = self
            .running
            .iter()
            .map(|(_, row)| row)
            .chain(&self.spare)
            .chain([&self.inclusive, &self.exclusive]);
        rows.map(Vec::capacity).sum::<usize>() * size_of::<f64>()
    }
}

/// The rows of the metrics that an expression names, at the current cnode.
struct Earlier<'a> {
    evaluated: &'a [Evaluated],
    places: &'a HashMap<usize, usize>,
    operands: &'a [Option<usize>],
}

impl Operands for Earlier<'_> {
    fn row(&self, operand: usize, side: Side) -> &[f64] {
        self.operands[operand].map_or(&[], |metric| self.evaluated[self.places[&metric]].numbers(side))
    }
}

pub(super) struct MetricValues {
    profile: Arc<Profile>,
    plan: Arc<Plan>,
    metric: usize,
    /// Operands first and the unit's own metric last. Empty until the first run.
    evaluated: Vec<Evaluated>,
    /// Positions in `evaluated`, by metric.
    places: HashMap<usize, usize>,
    /// The next cnode in pre-order, and those that have been entered and not finished.
    next: usize,
    entered: Vec<usize>,
    /// The locations that get a row at the current cnode.
    nonzero: Vec<i32>,
    lease: Lease,
}

impl MetricValues {
    pub(super) fn unit(profile: &Arc<Profile>, plan: &Arc<Plan>, metric: usize) -> Box<dyn Unit> {
        let lease = profile.source.lease(0);
        Box::new(Self {
            profile: profile.clone(),
            plan: plan.clone(),
            metric,
            evaluated: Default::default(),
            places: Default::default(),
            next: 0,
            entered: Default::default(),
            nonzero: Default::default(),
            lease,
        })
    }

    fn start(&mut self, out: &Rows) -> Result<(), Damage> {
        for metric in self.plan.evaluation_order(self.metric, out.limits().get(STEPS))? {
            let (value_type, stored) = match self.plan.recipes[metric] {
                Some(Recipe::Stored(value_type)) => {
                    (value_type, self.profile.store().open(&self.plan.metrics[metric], value_type)?)
                }
                _ => (ValueType::Double, None),
            };
            self.places.insert(metric, self.evaluated.len());
            self.evaluated.push(Evaluated {
                metric,
                value_type,
                stored,
                inclusive: Default::default(),
                exclusive: Default::default(),
                running: Default::default(),
                spare: Default::default(),
                numbers: Default::default(),
            });
            out.limits().check(Limit::DefinitionBytes, self.fixed_memory() as u64)?;
        }
        Ok(())
    }

    /// The row tables, and two rows for each metric.
    fn fixed_memory(&self) -> usize {
        let anchor = &self.profile.anchor;
        let of_metric = |evaluated: &Evaluated| {
            2 * anchor.locations.len() * evaluated.value_type.lanes() * size_of::<f64>()
                + evaluated.stored.as_ref().map_or(0, |_| StoredRows::memory(anchor.cnodes.len()))
        };
        self.evaluated.iter().map(of_metric).sum()
    }

    fn next_in_post_order(&mut self) -> Option<usize> {
        while self
            .profile
            .anchor
            .cnodes
            .get(self.next)
            .is_some_and(|cnode| cnode.depth as usize == self.entered.len())
        {
            self.entered.push(self.next);
            self.next += 1;
        }
        self.entered.pop()
    }

    fn evaluate(&mut self, cnode: usize) -> Result<(), Damage> {
        let anchor = &self.profile.anchor;
        for place in 0..self.evaluated.len() {
            let (earlier, later) = self.evaluated.split_at_mut(place);
            let current = &mut later[0];
            let kind = self.plan.metrics[current.metric].kind;
            let side = if matches!(kind, MetricKind::Inclusive | MetricKind::PrederivedInclusive) {
                Side::Inclusive
            } else {
                Side::Exclusive
            };
            let row = if side == Side::Inclusive { &mut current.inclusive } else { &mut current.exclusive };
            match (&mut current.stored, &self.plan.recipes[current.metric]) {
                (Some(stored), _) => stored.read(cnode, row)?,
                (None, Some(Recipe::Derived(derivation))) => {
                    let operands =
                        Earlier { evaluated: earlier, places: &self.places, operands: &derivation.operands };
                    let evaluate = |side| {
                        derivation.expression.evaluate(&self.plan.globals, anchor, cnode, side, &operands)
                    };
                    *row = evaluate(side);
                    if kind == MetricKind::Postderived {
                        current.inclusive = evaluate(Side::Inclusive);
                        continue;
                    }
                }
                (None, _) => continue,
            }
            current.complete(side, anchor.cnodes[cnode].depth);
        }
        Ok(())
    }

    fn append(&mut self, cnode: usize, metric: Entry<'_>, out: &mut Rows) {
        let Some(own) = self.evaluated.last_mut().filter(|own| own.inclusive.len() + own.exclusive.len() > 0)
        else {
            return;
        };
        let (width, lanes) = (self.profile.anchor.locations.len(), own.value_type.lanes());
        [&mut own.inclusive, &mut own.exclusive].into_iter().for_each(|row| row.resize(width * lanes, 0.0));
        own.numbers
            .iter_mut()
            .filter(|_| own.value_type.is_compound())
            .for_each(|numbers| numbers.resize(width, 0.0));
        let (cnode_id, sides) = (
            self.profile.anchor.cnodes[cnode].id,
            [Side::Inclusive, Side::Exclusive].map(|side| own.numbers(side)),
        );

        let zeros = sides[0]
            .iter()
            .zip(sides[1])
            .filter(|&(&inclusive, &exclusive)| (inclusive == 0.0) & (exclusive == 0.0))
            .count();
        if zeros == 0 {
            let [inclusive, exclusive] = sides.map(|side| Each(side.iter().copied()));
            let location_id = Each(0..width as i32);
            values::append(
                out,
                width,
                values::Values { metric, cnode_id, location_id, inclusive, exclusive },
            );
        } else {
            self.nonzero.clear();
            self.nonzero.extend(
                (0..width as i32).filter(|&location| sides.iter().any(|side| side[location as usize] != 0.0)),
            );
            let [inclusive, exclusive] =
                sides.map(|side| Each(self.nonzero.iter().map(move |&location| side[location as usize])));
            let location_id = Each(self.nonzero.iter().copied());
            values::append(
                out,
                width - zeros,
                values::Values { metric, cnode_id, location_id, inclusive, exclusive },
            );
        }
        if own.value_type.is_compound() {
            let cells = own.inclusive.chunks_exact(lanes).zip(own.exclusive.chunks_exact(lanes)).zip(0_i32..);
            for ((inclusive, exclusive), location_id) in
                cells.filter(|((a, b), _)| a.iter().chain(*b).any(|&lane| lane != 0.0))
            {
                let [inclusive, exclusive] =
                    [inclusive, exclusive].map(|parts| Lists([parts.iter().copied()]));
                tuples::row(out, tuples::Values { metric, cnode_id, location_id, inclusive, exclusive });
            }
        }
    }

    /// Returns whether cnodes remain.
    fn advance(&mut self, out: &mut Rows) -> Result<bool, Damage> {
        /// How often the running rows are weighed.
        const CNODES_PER_CHECK: usize = 64;
        if self.evaluated.is_empty() {
            self.start(out)?;
        }
        let name = Dictionary::from_iter([self.plan.metrics[self.metric].name.as_str()]);
        for finished in 1.. {
            let Some(cnode) = self.next_in_post_order() else { break };
            self.evaluate(cnode)?;
            self.append(cnode, name.entry(0), out);
            if finished % CNODES_PER_CHECK == 0 || out.is_full() {
                let bytes = self.fixed_memory() + self.evaluated.iter().map(Evaluated::memory).sum::<usize>();
                self.lease.resize(bytes);
                out.limits().check(Limit::DefinitionBytes, bytes as u64)?;
            }
            if out.is_full() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Unit for MetricValues {
    fn run(mut self: Box<Self>, out: &mut Rows) -> Next {
        match self.advance(out) {
            Ok(true) => Ok(vec![self]),
            Ok(false) => Ok(Vec::new()),
            Err(damage) => Err(damage.in_part(format!("metric `{}`", self.plan.metrics[self.metric].name))),
        }
    }

    fn memory(&self) -> usize {
        const BYTES_PER_LOCATION: usize = 96;
        self.profile.anchor.locations.len() * BYTES_PER_LOCATION
    }
}
