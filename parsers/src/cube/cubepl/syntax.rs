//! The syntax tree of CubePL.

use regex::Regex;

/// The two values that a metric has at a call path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::cube) enum Side {
    Inclusive,
    Exclusive,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operator {
    And,
    Or,
    Xor,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    SameText,
    SameTextInAnyCase,
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Min,
    Max,
}

#[derive(Clone, Copy)]
pub(super) enum RegionField {
    Name,
    MangledName,
    Paradigm,
    Role,
    File,
}

pub(super) enum Variable {
    Own(String),
    CallPathCount,
    CurrentCallPath,
    Callee,
    Region(RegionField),
}

pub(super) enum Term {
    Number(f64),
    Text(std::sync::Arc<str>),
    /// With its index, which is 0 if none is written.
    Variable(Variable, Box<Term>),
    /// A position in [`Expression::metrics`], and the side if one is forced.
    Metric(usize, Option<Side>),
    /// The same, summed over all locations.
    FixedMetric(usize, Option<Side>),
    ChangeCase(fn(&str) -> String, Box<Term>),
    Negate(Box<Term>),
    Function(fn(f64) -> f64, Box<Term>),
    Matches(Box<Term>, Regex),
    /// Applied from left to right. A list keeps a long sum from becoming a deep tree.
    Chain(Box<Term>, Vec<(Operator, Term)>),
}

pub(super) enum Statement {
    Assign {
        name: String,
        index: Term,
        value: Term,
    },
    While(Term, Vec<Statement>),
    /// The first branch whose condition holds is taken.
    If(Vec<(Term, Vec<Statement>)>),
    SwitchOff(String),
    Return(Term),
    Nothing,
}

/// The formula of a derived metric.
pub(in crate::cube) struct Expression {
    /// A plain formula is one `return`.
    pub(super) body: Vec<Statement>,
    pub(super) metrics: Vec<String>,
    pub(super) size: u64,
}

impl Expression {
    /// The names of the metrics that it uses.
    pub(in crate::cube) fn metrics(&self) -> &[String] {
        &self.metrics
    }

    /// The steps that one evaluation takes.
    pub(in crate::cube) fn size(&self) -> u64 {
        self.size
    }

    /// Whether it only adds, subtracts and scales metrics, so that it commutes with summing them.
    pub(in crate::cube) fn is_linear(&self) -> bool {
        matches!(&self.body[..], [Statement::Return(term)] if term.is_linear())
    }
}

impl Statement {
    /// Whether it may run once per cell: it neither loops nor changes the cube.
    pub(super) fn is_bounded(&self) -> bool {
        match self {
            Self::While(..) | Self::SwitchOff(_) => false,
            Self::If(branches) => branches.iter().flat_map(|(_, body)| body).all(Self::is_bounded),
            _ => true,
        }
    }
}

impl Term {
    fn is_linear(&self) -> bool {
        match self {
            Self::Metric(_, None) => true,
            Self::Negate(term) => term.is_linear(),
            Self::Chain(first, rest) => match (&**first, &rest[..]) {
                (Self::Number(_), [(Operator::Multiply, term)]) => term.is_linear(),
                (first, rest) => {
                    first.is_linear()
                        && rest.iter().all(|(operator, term)| match operator {
                            Operator::Add | Operator::Subtract => term.is_linear(),
                            Operator::Multiply | Operator::Divide => matches!(term, Self::Number(_)),
                            _ => false,
                        })
                }
            },
            _ => false,
        }
    }
}
