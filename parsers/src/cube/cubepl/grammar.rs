//! The grammar of CubePL.

use std::cell::{Cell, RefCell};

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_while1};
use nom::character::complete::{char, multispace1, none_of, satisfy};
use nom::combinator::{cut, eof, map_opt, not, opt, recognize, value};
use nom::error::{Error, ErrorKind};
use nom::multi::{many0, many0_count};
use nom::number::complete::recognize_float;
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};
use regex::RegexBuilder;
use tracemill_core::{Cause, Damage};

use super::syntax::{Expression, Operator, RegionField, Side, Statement, Term, Variable};

/// Parsing and evaluation recurse on brackets. Real rules nest fewer than ten.
const MOST_NESTING: usize = 32;
/// With their size, this bounds the memory of a program's patterns. Real rules have under a hundred.
const MOST_PATTERNS: usize = 1000;
const PATTERN_BYTES: usize = 256 << 10;

/// The binary operators, from the loosest binding to the tightest.
const LEVELS: [&[(&str, Operator)]; 5] = [
    &[("and", Operator::And), ("or", Operator::Or), ("xor", Operator::Xor)],
    &[
        ("<=", Operator::LessOrEqual),
        (">=", Operator::GreaterOrEqual),
        ("<", Operator::Less),
        (">", Operator::Greater),
        ("==", Operator::Equal),
        ("!=", Operator::NotEqual),
        ("eq", Operator::SameText),
        ("seq", Operator::SameTextInAnyCase),
    ],
    &[("+", Operator::Add), ("-", Operator::Subtract)],
    &[("*", Operator::Multiply), ("/", Operator::Divide)],
    &[("^", Operator::Power)],
];
const COMPARISONS: usize = 1;
const POWERS: usize = 4;

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn space(input: &str) -> IResult<&str, usize> {
    many0_count(alt((multispace1, preceded(tag("//"), take_till(|c| c == '\n'))))).parse(input)
}

fn token<'a>(text: &'static str) -> impl Parser<&'a str, Output = &'a str, Error = Error<&'a str>> {
    let ends_a_word = text.ends_with(is_word_char);
    delimited(space, tag(text), not(satisfy(move |next| ends_a_word && is_word_char(next))))
}

fn word(input: &str) -> IResult<&str, &str> {
    preceded(space, take_while1(is_word_char)).parse(input)
}

fn metric_name(input: &str) -> IResult<&str, &str> {
    take_while1(|c| is_word_char(c) || c == '-' || c == '.').parse(input)
}

fn quoted(input: &str) -> IResult<&str, &str> {
    delimited(token("\""), take_till(|c| c == '"'), char('"')).parse(input)
}

fn in_brackets<'a, T>(
    inner: impl Parser<&'a str, Output = T, Error = Error<&'a str>>,
) -> impl Parser<&'a str, Output = T, Error = Error<&'a str>> {
    preceded(token("("), cut(terminated(inner, token(")"))))
}

fn variable(input: &str) -> IResult<&str, Variable> {
    let known = |name: &str| {
        Some(match name.trim() {
            "cube::#callpaths" => Variable::CallPathCount,
            "calculation::callpath::id" => Variable::CurrentCallPath,
            "cube::callpath::calleeid" => Variable::Callee,
            "cube::region::name" => Variable::Region(RegionField::Name),
            "cube::region::mangled_name" => Variable::Region(RegionField::MangledName),
            "cube::region::paradigm" => Variable::Region(RegionField::Paradigm),
            "cube::region::role" => Variable::Region(RegionField::Role),
            "cube::region::mod" => Variable::Region(RegionField::File),
            // Another built-in variable would silently be 0.
            name if name.contains("::") => return None,
            name => Variable::Own(name.to_owned()),
        })
    };
    preceded(token("${"), cut(terminated(map_opt(take_till(|c| c == '}'), known), char('}')))).parse(input)
}

fn function(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "abs" => f64::abs,
        // CubeLib gives 0 where these have no real value, and NaN for the logarithm of 0.
        "sqrt" => |value| if value < 0.0 { 0.0 } else { value.sqrt() },
        "log" => |value| match value {
            0.0 => f64::NAN,
            ..0.0 => 0.0,
            _ => value.ln(),
        },
        "exp" => f64::exp,
        "floor" => f64::floor,
        "ceil" => f64::ceil,
        _ => return None,
    })
}

fn change_of_case(name: &str) -> Option<fn(&str) -> String> {
    match name {
        "lowercase" => Some(str::to_ascii_lowercase),
        "uppercase" => Some(str::to_ascii_uppercase),
        _ => None,
    }
}

/// `*`, like nothing, is the side that is being computed.
fn side(input: &str) -> IResult<&str, Option<Side>> {
    let (exclusive, inclusive) = (value(Side::Exclusive, token("e")), value(Side::Inclusive, token("i")));
    alt((alt((exclusive, inclusive)).map(Some), value(None, opt(token("*"))))).parse(input)
}

#[derive(Default)]
struct Grammar {
    nesting: Cell<usize>,
    patterns: Cell<usize>,
    size: Cell<u64>,
    metrics: RefCell<Vec<String>>,
}

impl Grammar {
    fn nested<'a, T>(
        &self,
        input: &'a str,
        inner: impl FnOnce(&'a str) -> IResult<&'a str, T>,
    ) -> IResult<&'a str, T> {
        if self.nesting.replace(self.nesting.get() + 1) >= MOST_NESTING {
            return Err(nom::Err::Failure(Error::new(input, ErrorKind::TooLarge)));
        }
        inner(input)
            .inspect(|_| self.nesting.set(self.nesting.get() - 1))
            .inspect_err(|_| self.nesting.set(self.nesting.get() - 1))
    }

    fn term<'a>(&self, input: &'a str) -> IResult<&'a str, Term> {
        self.nested(input, |input| self.level(0, input))
    }

    fn level<'a>(&self, level: usize, input: &'a str) -> IResult<&'a str, Term> {
        let Some(operators) = LEVELS.get(level) else { return self.primary(input) };
        let prefix = match level {
            COMPARISONS => token("not").parse(input).ok(),
            POWERS => token("-").parse(input).ok(),
            _ => None,
        };
        if let Some((input, _)) = prefix {
            let (input, term) = self.nested(input, |input| self.level(level, input))?;
            return Ok((
                input,
                if level == POWERS {
                    Term::Negate(term.into())
                } else {
                    Term::Function(|value| f64::from(value == 0.0), term.into())
                },
            ));
        }
        let (mut input, mut first) = self.level(level + 1, input)?;
        if level == COMPARISONS
            && let Ok((rest, _)) = token("=~").parse(input)
        {
            let (rest, pattern) = cut(|input| self.pattern(input)).parse(rest)?;
            (input, first) = (rest, Term::Matches(first.into(), pattern));
        }
        let mut chain = Vec::new();
        while let Some((rest, operator)) =
            operators.iter().find_map(|&(text, operator)| value(operator, token(text)).parse(input).ok())
        {
            let (rest, term) = cut(|input| self.level(level + 1, input)).parse(rest)?;
            chain.push((operator, term));
            input = rest;
        }
        Ok((input, if chain.is_empty() { first } else { Term::Chain(first.into(), chain) }))
    }

    fn pattern<'a>(&self, input: &'a str) -> IResult<&'a str, regex::Regex> {
        let text = recognize(many0_count(alt((preceded(char('\\'), satisfy(|_| true)), none_of("/")))));
        let compile = |text| {
            let is_allowed = self.patterns.replace(self.patterns.get() + 1) < MOST_PATTERNS;
            is_allowed.then(|| {
                RegexBuilder::new(text).size_limit(PATTERN_BYTES).dfa_size_limit(PATTERN_BYTES).build().ok()
            })?
        };
        delimited(token("/"), map_opt(text, compile), char('/')).parse(input)
    }

    fn index<'a>(&self, input: &'a str) -> IResult<&'a str, Term> {
        let index = preceded(token("["), cut(terminated(|input| self.term(input), token("]"))));
        opt(index).map(|index| index.unwrap_or(Term::Number(0.0))).parse(input)
    }

    fn primary<'a>(&self, input: &'a str) -> IResult<&'a str, Term> {
        self.size.set(self.size.get() + 1);
        let term = |input| self.term(input);
        let metric =
            preceded(token("metric::"), cut((opt(token("fixed::")), metric_name, in_brackets(side))));
        let metric = metric.map(|(fixed, name, side)| {
            let mut metrics = self.metrics.borrow_mut();
            metrics.push(name.to_owned());
            let term = if fixed.is_some() { Term::FixedMetric } else { Term::Metric };
            term(metrics.len() - 1, side)
        });
        let extreme = alt((value(Operator::Min, token("min")), value(Operator::Max, token("max"))));
        alt((
            in_brackets(term),
            (variable, |input| self.index(input))
                .map(|(variable, index)| Term::Variable(variable, index.into())),
            quoted.map(|text| Term::Text(text.into())),
            metric,
            (extreme, in_brackets((term, token(","), term)))
                .map(|(operator, (a, _, b))| Term::Chain(a.into(), vec![(operator, b)])),
            (map_opt(word, change_of_case), in_brackets(term))
                .map(|(change, term)| Term::ChangeCase(change, term.into())),
            (map_opt(word, function), in_brackets(term))
                .map(|(function, term)| Term::Function(function, term.into())),
            preceded(space, map_opt(recognize_float, |text: &str| text.parse().ok())).map(Term::Number),
        ))
        .parse(input)
    }

    fn block<'a>(&self, input: &'a str) -> IResult<&'a str, Vec<Statement>> {
        let statements = many0(terminated(|input| self.statement(input), opt(token(";"))));
        self.nested(input, |input| preceded(token("{"), cut(terminated(statements, token("}")))).parse(input))
    }

    fn statement<'a>(&self, input: &'a str) -> IResult<&'a str, Statement> {
        let (term, block) = (|input| self.term(input), |input| self.block(input));
        let branch = |keyword| preceded(token(keyword), cut((in_brackets(term), block)));
        let otherwise = preceded(token("else"), cut(block)).map(|body| (Term::Number(1.0), body));
        let own_name =
            map_opt(variable, |variable| if let Variable::Own(name) = variable { Some(name) } else { None });
        let setting = preceded(
            token("cube::metric::set::"),
            cut((metric_name, in_brackets((quoted, token(","), quoted)))),
        );
        alt((
            (own_name, cut((|input| self.index(input), token("="), term)))
                .map(|(name, (index, _, value))| Statement::Assign { name, index, value }),
            (branch("if"), many0(branch("elseif")), opt(otherwise)).map(|(first, more, last)| {
                Statement::If([first].into_iter().chain(more).chain(last).collect())
            }),
            branch("while").map(|(condition, body)| Statement::While(condition, body)),
            // What initialisation assigns is global here, and what a formula assigns is local.
            (alt((token("global"), token("local"))), in_brackets(word)).map(|_| Statement::Nothing),
            setting.map(|(name, setting)| {
                if matches!(setting, ("value", _, "VOID")) {
                    Statement::SwitchOff(name.to_owned())
                } else {
                    Statement::Nothing
                }
            }),
            preceded(token("return"), cut(term)).map(Statement::Return),
        ))
        .parse(input)
    }
}

fn whole<'a, T>(
    text: &'a str,
    inner: impl Parser<&'a str, Output = T, Error = Error<&'a str>>,
) -> Result<T, Damage> {
    match terminated(inner, (space, eof)).parse(text) {
        Ok((_, parsed)) => Ok(parsed),
        Err(nom::Err::Error(error) | nom::Err::Failure(error)) => {
            let rest = error.input.trim_start();
            let line = text[..text.len() - rest.len()].matches('\n').count() + 1;
            let problem =
                if error.code == ErrorKind::TooLarge { "nests too deeply" } else { "cannot be evaluated" };
            let excerpt: String = rest.chars().take_while(|&c| c != '\n').take(40).collect();
            Err(Cause::Unsupported(format!(
                "its CubePL {problem} from `{excerpt}` on, in line {line} of the program"
            ))
            .into())
        }
        Err(nom::Err::Incomplete(_)) => Err(Damage::truncated("the rest of a CubePL program")),
    }
}

impl Expression {
    pub(in crate::cube) fn parse(text: &str) -> Result<Self, Damage> {
        let grammar = Grammar::default();
        let formula = (|input| grammar.term(input)).map(|term| vec![Statement::Return(term)]);
        let body = whole(text, alt((|input| grammar.block(input), formula)))?;
        if !body.iter().all(Statement::is_bounded) {
            return Err(Cause::Unsupported(
                "its CubePL has a loop or a setting outside the initialisation".into(),
            )
            .into());
        }
        Ok(Self { body, metrics: grammar.metrics.take(), size: grammar.size.get() })
    }
}

pub(super) fn initialisation(text: &str) -> Result<Vec<Statement>, Damage> {
    let grammar = Grammar::default();
    let statements = whole(text, |input| grammar.block(input))?;
    match grammar.metrics.take().first() {
        Some(metric) => {
            Err(Cause::Unsupported(format!("its CubePL initialisation reads the metric `{metric}`")).into())
        }
        None => Ok(statements),
    }
}
