//! Decides for each metric how its values come about, or why they cannot.

use foldhash::HashMap;
use tracemill_core::{Cause, Damage, Error, Rows};

use super::cubepl::{Expression, Globals};
use super::options::Cube;
use super::records::{Metric, MetricKind};
use super::stored::Store;
use super::value_type::ValueType;
use crate::cube::limits::STEPS;

pub(super) enum Recipe {
    /// Every value is 0.
    Zeros,
    /// Switched off, or not measured. As an operand it is 0.
    Off,
    Stored(ValueType),
    Derived(Derivation),
    Unavailable,
}

pub(super) struct Derivation {
    pub(super) expression: Expression,
    /// For each metric that the expression names: its position, unless it is switched off and gone.
    pub(super) operands: Vec<Option<usize>>,
}

pub(super) struct Plan {
    pub(super) metrics: Vec<Metric>,
    /// By metric; `None` where nothing that was asked for needs it.
    pub(super) recipes: Vec<Option<Recipe>>,
    /// The metrics that were asked for.
    pub(super) chosen: Vec<usize>,
    pub(super) globals: Globals,
    /// By metric: whether the sum of its cells is its value for all of them.
    pub(super) is_additive: Vec<bool>,
}

fn unavailable(metric: &Metric, damage: Damage) -> Damage {
    damage.in_part(format!("metric `{}`", metric.name))
}

impl Plan {
    pub(super) fn new(
        mut metrics: Vec<Metric>,
        is_remapped: bool,
        options: &Cube,
        store: Store<'_>,
        out: &mut Rows,
    ) -> Self {
        let mut globals = Globals::new(store.anchor);
        let mut is_initialised = true;
        for metric in metrics.iter().filter(|metric| !metric.initialisation.is_empty()) {
            if let Err(damage) = globals.initialise(&metric.initialisation, store.anchor, out.limits()) {
                out.report(unavailable(metric, damage));
                is_initialised = false;
                break;
            }
        }
        let mut is_dropped = vec![false; metrics.len()];
        for (position, metric) in metrics.iter_mut().enumerate() {
            is_dropped[position] = globals.is_switched_off(&metric.name)
                || metric.parent.is_some_and(|parent| is_dropped[parent]);
            metric.is_void |= is_dropped[position];
        }
        let names = || metrics.iter().map(|metric| metric.name.as_str());
        let positions: HashMap<&str, usize> = names().zip(0..metrics.len()).rev().collect();
        for absent in options.metrics.iter().flatten().filter(|name| !positions.contains_key(name.as_str())) {
            out.warn(Cause::Missing(Error::unknown("metric", absent, names()).to_string()).into());
        }
        let is_chosen = |&position: &usize| match &options.metrics {
            Some(chosen) => chosen.contains(&metrics[position].name),
            None => !(is_remapped && is_dropped[position]),
        };
        let chosen: Vec<_> = (0..metrics.len()).filter(is_chosen).collect();

        let mut recipes: Vec<_> = metrics.iter().map(|_| None).collect();
        let mut pending: Vec<_> = chosen.iter().rev().copied().collect();
        while let Some(position) = pending.pop() {
            if recipes[position].is_some() {
                continue;
            }
            let metric = &metrics[position];
            let recipe = match metric.kind {
                _ if positions[metric.name.as_str()] != position => {
                    Err(Damage::malformed("a unique name", "that of an earlier metric"))
                }
                _ if metric.is_void => Ok(Recipe::Off),
                kind if kind.is_stored() => stored_recipe(metric, store, out),
                _ if !is_initialised => {
                    Err(Cause::Missing("it needs the CubePL initialisation, which failed".into()).into())
                }
                _ => derivation(metric, &positions, &globals).map(Recipe::Derived),
            };
            if let Ok(Recipe::Derived(derivation)) = &recipe {
                pending.extend(derivation.operands.iter().flatten());
            }
            recipes[position] = Some(
                recipe
                    .map_err(|damage| out.report(unavailable(metric, damage)))
                    .unwrap_or(Recipe::Unavailable),
            );
        }
        let mut plan = Self { is_additive: vec![false; metrics.len()], metrics, recipes, chosen, globals };
        plan.settle_derivations(out);
        plan
    }

    /// Withdraws the derived metrics that cannot be computed, and finds out which are additive.
    fn settle_derivations(&mut self, out: &mut Rows) {
        for chosen in self.chosen.clone() {
            match self.evaluation_order(chosen, out.limits().get(STEPS)) {
                Ok(order) => {
                    order.into_iter().for_each(|position| self.is_additive[position] = self.adds_up(position))
                }
                Err(damage) => {
                    if matches!(self.recipes[chosen].replace(Recipe::Unavailable), Some(Recipe::Derived(_))) {
                        out.report(unavailable(&self.metrics[chosen], damage));
                    }
                }
            }
        }
    }

    /// Needs the answer for the metric's operands.
    fn adds_up(&self, position: usize) -> bool {
        match &self.recipes[position] {
            Some(Recipe::Derived(Derivation { expression, operands }))
                if self.metrics[position].kind == MetricKind::Postderived =>
            {
                let is_zero = |operand: usize| matches!(self.recipes[operand], Some(Recipe::Off));
                expression.is_linear()
                    && operands.iter().flatten().all(|&operand| self.is_additive[operand] || is_zero(operand))
            }
            Some(Recipe::Derived(_)) => true,
            _ => ValueType::parse(&self.metrics[position].dtype)
                .is_some_and(|value_type| value_type.aggregation() == "sum"),
        }
    }

    /// The metric and all that it is derived from, each after its operands.
    pub(super) fn evaluation_order(&self, metric: usize, most_steps: u64) -> Result<Vec<usize>, Damage> {
        let mut is_done: HashMap<usize, bool> = HashMap::default();
        let (mut order, mut steps) = (Vec::new(), 0);
        let mut pending = vec![(metric, false)];
        while let Some((position, has_operands)) = pending.pop() {
            let name = &self.metrics[position].name;
            match (is_done.get(&position), &self.recipes[position]) {
                _ if has_operands => {
                    is_done.insert(position, true);
                    order.push(position);
                }
                (Some(true), _) => {}
                (Some(false), _) => {
                    return Err(Damage::malformed(
                        "metrics that do not depend on themselves",
                        format_args!("a cycle through `{name}`"),
                    ));
                }
                (None, None | Some(Recipe::Unavailable)) => {
                    return Err(
                        Cause::Missing(format!("it is derived from `{name}`, which is unavailable")).into()
                    );
                }
                (None, Some(recipe)) => {
                    is_done.insert(position, false);
                    pending.push((position, true));
                    if let Recipe::Derived(Derivation { expression, operands }) = recipe {
                        pending.extend(operands.iter().flatten().map(|&operand| (operand, false)));
                        steps += expression.size();
                    }
                    if steps > most_steps {
                        return Err(Cause::Limit { limit: STEPS, max: most_steps }.into());
                    }
                }
            }
        }
        Ok(order)
    }
}

fn stored_recipe(metric: &Metric, store: Store<'_>, out: &mut Rows) -> Result<Recipe, Damage> {
    let is_text = matches!(store.container, super::stored::Container::Document(_));
    let Some(value_type) = ValueType::parse(&metric.dtype) else {
        out.warn(unavailable(
            metric,
            Cause::Unsupported(format!("values of the type `{}` cannot be read", metric.dtype)).into(),
        ));
        return Ok(Recipe::Unavailable);
    };
    if is_text && value_type.is_compound() {
        return Err(Cause::Unsupported(format!(
            "values of the type `{}` cannot be read from text",
            metric.dtype
        ))
        .into());
    }
    Ok(match store.open(metric, value_type)? {
        Some(_) => Recipe::Stored(value_type),
        None if metric.id.is_none() => Recipe::Off,
        None => Recipe::Zeros,
    })
}

fn derivation(
    metric: &Metric,
    positions: &HashMap<&str, usize>,
    globals: &Globals,
) -> Result<Derivation, Damage> {
    if metric.kind == MetricKind::Unknown || metric.has_own_aggregation {
        return Err(
            Cause::Unsupported("its kind, or its own rule of aggregation, is not known".into()).into()
        );
    }
    let expression = Expression::parse(&metric.expression)?;
    let resolve = |name: &String| match positions.get(name.as_str()) {
        None if !globals.is_switched_off(name) => {
            Err(Cause::Missing(format!("it is derived from `{name}`, which the profile lacks")))
        }
        position => Ok(position.copied()),
    };
    let operands = expression.metrics().iter().map(resolve).collect::<Result<_, _>>()?;
    Ok(Derivation { expression, operands })
}
