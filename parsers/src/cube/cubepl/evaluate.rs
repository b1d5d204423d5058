//! Evaluates CubePL: initialisation once per cube, and an expression for all locations at once.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use tracemill_core::{Cause, Damage, Limit, Limits};

use super::grammar;
use super::syntax::{Expression, Operator, RegionField, Side, Statement, Term, Variable};
use crate::cube::limits::STEPS;
use crate::cube::records::Anchor;

/// A small cube is allowed the steps of one with this many call paths.
const LEAST_CALL_PATHS: u64 = 100;
const BYTES_PER_ELEMENT: u64 = 64;
/// Handling this much text counts as a step.
const BYTES_PER_STEP: usize = 16;

/// The values of the metrics that an expression names.
pub(in crate::cube) trait Operands {
    /// A number per location, or nothing if all are 0.
    fn row(&self, operand: usize, side: Side) -> &[f64];
}

/// Initialisation reads no metric.
impl Operands for () {
    fn row(&self, _: usize, _: Side) -> &[f64] {
        &[]
    }
}

#[derive(Clone)]
enum Value {
    Number(f64),
    Text(Arc<str>),
    /// A number per location.
    Row(Vec<f64>),
}

impl Value {
    fn number(&self) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Text(text) => text.trim().parse().unwrap_or(0.0),
            Self::Row(row) => row[0],
        }
    }

    fn text(&self) -> Arc<str> {
        match self {
            Self::Text(text) => text.clone(),
            other => other.number().to_string().into(),
        }
    }

    fn map(self, function: impl Fn(f64) -> f64) -> Self {
        match self {
            Self::Row(mut row) => {
                row.iter_mut().for_each(|value| *value = function(*value));
                Self::Row(row)
            }
            scalar => Self::Number(function(scalar.number())),
        }
    }

    fn combine(self, other: Self, operator: Operator) -> Self {
        match (self, other) {
            (left, right) if operator == Operator::SameText => {
                Self::Number(f64::from(left.text() == right.text()))
            }
            (left, right) if operator == Operator::SameTextInAnyCase => {
                Self::Number(f64::from(left.text().eq_ignore_ascii_case(&right.text())))
            }
            (Self::Row(mut left), Self::Row(right)) => {
                left.iter_mut().zip(right).for_each(|(left, right)| *left = apply(operator, *left, right));
                Self::Row(left)
            }
            (left, right @ Self::Row(_)) => right.map(|right| apply(operator, left.number(), right)),
            (left, right) => left.map(|left| apply(operator, left, right.number())),
        }
    }
}

#[inline]
fn apply(operator: Operator, left: f64, right: f64) -> f64 {
    match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Divide if left == 0.0 => 0.0,
        Operator::Divide if right == 0.0 => f64::NAN,
        Operator::Divide => left / right,
        Operator::Power => left.powf(right),
        Operator::Min => left.min(right),
        Operator::Max => left.max(right),
        Operator::And => f64::from(left != 0.0 && right != 0.0),
        Operator::Or => f64::from(left != 0.0 || right != 0.0),
        Operator::Xor => f64::from((left != 0.0) != (right != 0.0)),
        Operator::Less => f64::from(left < right),
        Operator::LessOrEqual => f64::from(left <= right),
        Operator::Greater => f64::from(left > right),
        Operator::GreaterOrEqual => f64::from(left >= right),
        Operator::Equal | Operator::SameText | Operator::SameTextInAnyCase => f64::from(left == right),
        Operator::NotEqual => f64::from(left != right),
    }
}

/// CubePL counts call paths and regions from 0. That is their ids where those have no gaps, and
/// otherwise their positions.
struct Numbering {
    positions: Vec<usize>,
    numbers: Vec<usize>,
}

impl Numbering {
    fn new(ids: impl Iterator<Item = i32>) -> Self {
        let ids: Vec<_> = ids.collect();
        let mut positions: Vec<_> = (0..ids.len()).collect();
        positions.sort_by_key(|&position| ids[position]);
        let mut numbers = vec![0; ids.len()];
        positions.iter().enumerate().for_each(|(number, &position)| numbers[position] = number);
        Self { positions, numbers }
    }

    fn position(&self, number: f64) -> Option<usize> {
        self.positions.get(number as usize).copied().filter(|_| number >= 0.0)
    }
}

/// What a cube's initialisation leaves behind.
pub(in crate::cube) struct Globals {
    variables: HashMap<String, HashMap<i64, Value>>,
    elements: u64,
    switched_off: HashSet<String>,
    steps: u64,
    cnodes: Numbering,
    regions: Numbering,
}

enum Halt {
    Return,
    Damage(Damage),
}

impl Globals {
    pub(in crate::cube) fn new(anchor: &Anchor) -> Self {
        let (cnodes, regions) = (
            Numbering::new(anchor.cnodes.iter().map(|cnode| cnode.id)),
            Numbering::new(anchor.regions.iter().map(|region| region.id)),
        );
        Self {
            variables: Default::default(),
            elements: Default::default(),
            switched_off: Default::default(),
            steps: Default::default(),
            cnodes,
            regions,
        }
    }

    pub(in crate::cube) fn is_switched_off(&self, metric: &str) -> bool {
        self.switched_off.contains(metric)
    }

    pub(in crate::cube) fn initialise(
        &mut self,
        program: &str,
        anchor: &Anchor,
        limits: &Limits,
    ) -> Result<(), Damage> {
        match self.run(&grammar::initialisation(program)?, anchor, limits) {
            Err(Halt::Damage(damage)) => Err(damage),
            Ok(()) | Err(Halt::Return) => Ok(()),
        }
    }

    fn run(&mut self, statements: &[Statement], anchor: &Anchor, limits: &Limits) -> Result<(), Halt> {
        for statement in statements {
            self.steps += 1;
            match statement {
                Statement::Assign { name, index, value } => {
                    let (index, value) = (
                        self.value(index, anchor, limits)?.number() as i64,
                        self.value(value, anchor, limits)?,
                    );
                    let held = if let Value::Text(text) = &value {
                        text.len() as u64 / BYTES_PER_ELEMENT
                    } else {
                        0
                    };
                    let is_new =
                        self.variables.entry(name.clone()).or_default().insert(index, value).is_none();
                    self.elements += u64::from(is_new) + held;
                    limits
                        .check(Limit::DefinitionBytes, self.elements * BYTES_PER_ELEMENT)
                        .map_err(Halt::Damage)?;
                }
                Statement::While(condition, body) => {
                    while self.value(condition, anchor, limits)?.number() != 0.0 {
                        self.run(body, anchor, limits)?;
                    }
                }
                Statement::If(branches) => {
                    for (condition, body) in branches {
                        if self.value(condition, anchor, limits)?.number() != 0.0 {
                            self.run(body, anchor, limits)?;
                            break;
                        }
                    }
                }
                Statement::SwitchOff(metric) => drop(self.switched_off.insert(metric.clone())),
                Statement::Return(_) => return Err(Halt::Return),
                Statement::Nothing => {}
            }
        }
        Ok(())
    }

    fn value(&mut self, term: &Term, anchor: &Anchor, limits: &Limits) -> Result<Value, Halt> {
        let scope = Scope::new(self, anchor);
        let value = scope.value(term);
        self.steps += scope.steps.get();
        let max = limits.get(STEPS);
        if self.steps > max.saturating_mul(LEAST_CALL_PATHS.max(anchor.cnodes.len() as u64)) {
            return Err(Halt::Damage(Cause::Limit { limit: STEPS, max }.into()));
        }
        Ok(value)
    }
}

struct Scope<'a> {
    globals: &'a Globals,
    anchor: &'a Anchor,
    cnode: usize,
    side: Side,
    operands: &'a dyn Operands,
    locals: HashMap<(&'a str, i64), Value>,
    /// `None` during initialisation.
    totals: Option<&'a Totals<'a>>,
    steps: Cell<u64>,
    /// A condition or an index differed between locations, so each must be evaluated alone.
    has_diverged: Cell<bool>,
}

impl<'a> Scope<'a> {
    fn new(globals: &'a Globals, anchor: &'a Anchor) -> Self {
        Self {
            globals,
            anchor,
            cnode: 0,
            side: Side::Exclusive,
            operands: &(),
            totals: None,
            locals: Default::default(),
            steps: Default::default(),
            has_diverged: Default::default(),
        }
    }

    /// Runs a formula's statements up to a `return`.
    fn run(&mut self, statements: &'a [Statement]) -> Option<Value> {
        statements.iter().find_map(|statement| match statement {
            Statement::Assign { name, index, value } => {
                self.locals.insert((name, self.common(index) as i64), self.value(value));
                None
            }
            Statement::If(branches) => {
                self.run(&branches.iter().find(|(condition, _)| self.common(condition) != 0.0)?.1)
            }
            Statement::Return(term) => Some(self.value(term)),
            _ => None,
        })
    }

    /// A number that must hold for every location.
    fn common(&self, term: &Term) -> f64 {
        let value = self.value(term);
        self.has_diverged.set(
            self.has_diverged.get()
                || matches!(&value, Value::Row(row) if row.iter().any(|&number| number != row[0])),
        );
        value.number()
    }

    fn value(&self, term: &Term) -> Value {
        let value = match term {
            Term::Number(number) => Value::Number(*number),
            Term::Text(text) => Value::Text(text.clone()),
            Term::Variable(variable, index) => {
                self.variable(variable, self.common(index)).unwrap_or(Value::Number(0.0))
            }
            Term::Metric(operand, side) => match self.operands.row(*operand, side.unwrap_or(self.side)) {
                [] => Value::Number(0.0),
                row => Value::Row(row.to_vec()),
            },
            Term::FixedMetric(operand, side) => Value::Number(
                self.totals.map_or(0.0, |totals| totals.of(*operand, side.unwrap_or(self.side))),
            ),
            Term::ChangeCase(change, term) => Value::Text(change(&self.value(term).text()).into()),
            Term::Negate(term) => self.value(term).map(|value| -value),
            Term::Function(function, term) => self.value(term).map(function),
            Term::Matches(term, pattern) => {
                Value::Number(f64::from(pattern.is_match(&self.value(term).text())))
            }
            Term::Chain(first, rest) => {
                rest.iter().fold(self.value(first), |left, (operator, right)| match (left, operator) {
                    // Most formulas are a mask times metrics, and most masks are 0.
                    (Value::Number(0.0), Operator::Multiply | Operator::Divide) => Value::Number(0.0),
                    (left, _) => left.combine(self.value(right), *operator),
                })
            }
        };
        let text_bytes = if let Value::Text(text) = &value { text.len() } else { 0 };
        self.steps.set(self.steps.get() + 1 + (text_bytes / BYTES_PER_STEP) as u64);
        value
    }

    fn variable(&self, variable: &Variable, index: f64) -> Option<Value> {
        let Globals { variables, cnodes, regions, .. } = self.globals;
        let count = |count: usize| Value::Number(count as f64);
        Some(match variable {
            Variable::Own(name) => self
                .locals
                .get(&(name.as_str(), index as i64))
                .or_else(|| variables.get(name)?.get(&(index as i64)))?
                .clone(),
            Variable::CallPathCount => count(self.anchor.cnodes.len()),
            Variable::CurrentCallPath => count(*cnodes.numbers.get(self.cnode)?),
            Variable::Callee => {
                count(regions.numbers[self.anchor.cnodes[cnodes.position(index)?].region as usize])
            }
            Variable::Region(field) => {
                let region = &self.anchor.regions[regions.position(index)?];
                let text = match field {
                    RegionField::Name => region.name,
                    RegionField::MangledName => region.mangled_name,
                    RegionField::Paradigm => region.paradigm,
                    RegionField::Role => region.role,
                    RegionField::File => region.file,
                };
                Value::Text(self.anchor.text(text).into())
            }
        })
    }
}

/// The operands' sums over all locations, each worked out once however many locations ask.
struct Totals<'a> {
    operands: &'a dyn Operands,
    known: RefCell<HashMap<(usize, Side), f64>>,
}

impl Totals<'_> {
    fn of(&self, operand: usize, side: Side) -> f64 {
        let sum = || self.operands.row(operand, side).iter().fold(0.0, |sum, value| sum + value);
        *self.known.borrow_mut().entry((operand, side)).or_insert_with(sum)
    }
}

/// One location's values.
struct AtLocation<'a>(&'a dyn Operands, usize);

impl Operands for AtLocation<'_> {
    fn row(&self, operand: usize, side: Side) -> &[f64] {
        self.0.row(operand, side).get(self.1..=self.1).unwrap_or_default()
    }
}

impl Expression {
    /// A number per location at the cnode in this position, or nothing if all are 0.
    pub(in crate::cube) fn evaluate(
        &self,
        globals: &Globals,
        anchor: &Anchor,
        cnode: usize,
        side: Side,
        operands: &dyn Operands,
    ) -> Vec<f64> {
        let totals = Totals { operands, known: RefCell::default() };
        let run = |operands: &dyn Operands| {
            let mut scope =
                Scope { cnode, side, operands, totals: Some(&totals), ..Scope::new(globals, anchor) };
            (scope.run(&self.body).unwrap_or(Value::Number(0.0)), scope.has_diverged.get())
        };
        match run(operands) {
            (_, true) => (0..anchor.locations.len())
                .map(|location| run(&AtLocation(operands, location)).0.number())
                .collect(),
            (Value::Row(row), _) => row,
            (scalar, _) if scalar.number() == 0.0 => Vec::new(),
            (scalar, _) => vec![scalar.number(); anchor.locations.len()],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evaluate(initialisation: &str, expression: &str) -> Result<f64, Damage> {
        let anchor = Anchor { locations: vec![Default::default()], ..Anchor::default() };
        let mut globals = Globals::new(&anchor);
        globals.initialise(initialisation, &anchor, &Limits::default())?;
        Ok(Expression::parse(expression)?
            .evaluate(&globals, &anchor, 0, Side::Exclusive, &())
            .first()
            .copied()
            .unwrap_or(0.0))
    }

    #[test]
    fn operators_bind_as_in_cube() {
        for (expression, expected) in [
            ("1 + 2 * 3 ^ 2 - 8 / 4 / 2", 18.0),
            ("-2 ^ 2 - -1", -3.0),
            ("1 or 0 and 0", 0.0),
            ("not 1 < 0 xor 0", 1.0),
            ("0 / 0 + max(sqrt(9), 2) // a comment", 3.0),
            ("log(-1) + sqrt(-1) + log(exp(2))", 2.0),
            (r#"(lowercase("MPI_Send") eq "mpi_send") + (uppercase("a") =~ /^A$/)"#, 2.0),
            (r#"("MPI_Send" =~ /^MPI_(Send|Recv)$/) + ("a" eq "b")"#, 1.0),
        ] {
            assert_eq!(evaluate("{}", expression).unwrap(), expected, "{expression}");
        }
        assert!(evaluate("{}", "1 / 0").unwrap().is_nan());
        assert!(evaluate("{}", "log(0)").unwrap().is_nan());
    }

    #[test]
    fn initialisation_fills_arrays() {
        let program = "{ global(a); ${i} = 0; while (${i} < 4) {
            if (${i} == 1) { ${a}[${i}] = 10; } elseif (${i} == 2) { ${a}[${i}] = 20; } else { ${a}[${i}] = 1; };
            ${i} = ${i} + 1; }; return 0; ${a}[1] = 99; }";
        assert_eq!(
            evaluate(program, "${a} + ${a}[1] + ${a}[2] + ${a}[3] + ${a}[4] + ${unset}").unwrap(),
            32.0
        );
    }

    #[test]
    fn a_formula_may_branch_on_each_locations_value() {
        struct Time;
        impl Operands for Time {
            fn row(&self, _: usize, _: Side) -> &[f64] {
                &[1.0, 5.0]
            }
        }
        let anchor = Anchor { locations: vec![Default::default(); 2], ..Anchor::default() };
        let formula = Expression::parse(
            "{ ${tmp} = 7; if (metric::time() > 2) { ${tmp} = -metric::time(e); }; return ${tmp}; }",
        )
        .unwrap();
        assert_eq!(formula.evaluate(&Globals::new(&anchor), &anchor, 0, Side::Exclusive, &Time), [7.0, -5.0]);
        let total =
            Expression::parse("{ if (metric::time() > 2) { return metric::fixed::time(i); }; }").unwrap();
        assert_eq!(total.evaluate(&Globals::new(&anchor), &anchor, 0, Side::Exclusive, &Time), [0.0, 6.0]);
    }

    #[test]
    fn what_cannot_be_evaluated_is_refused() {
        let deep = format!("{}1{}", "(".repeat(100_000), ")".repeat(100_000));
        for (initialisation, expression, words) in [
            ("{ while (1) {} }", "1", "`steps`"),
            ("{}", "${cube::#locations}", "from `cube::#locations}`"),
            ("{}", "1 +\n random(3)", "line 2"),
            ("{}", &deep, "nests too deeply"),
        ] {
            let message = evaluate(initialisation, expression).unwrap_err().to_string();
            assert!(message.contains(words), "{message}");
        }
    }

    #[test]
    fn only_sums_and_multiples_of_metrics_are_linear() {
        let is_linear = |text| Expression::parse(text).unwrap().is_linear();
        assert!(is_linear("2 * metric::a() - (metric::b() + metric::c()) / 4"));
        assert!(!["metric::a() / metric::b()", "metric::a() + 1", "metric::a(i)"].into_iter().any(is_linear));
    }
}
