//! The ids of the XML syntax. Metrics, timers and counters each have their own.

use std::borrow::Cow;

use foldhash::HashMap;
use tracemill_core::Damage;

use super::grammar;
use super::names::{Metric, Names};
use super::rows::NameId;
use crate::markup::{Element, Stop, take_text};

#[derive(Default)]
pub(super) struct Ids {
    pub(super) metrics: HashMap<i64, Metric>,
    pub(super) timers: HashMap<i64, NameId>,
    pub(super) counters: HashMap<i64, NameId>,
}

fn insert<T: PartialEq>(ids: &mut HashMap<i64, T>, id: i64, meaning: T) -> Result<(), Damage> {
    match ids.get(&id) {
        Some(earlier) if *earlier != meaning => {
            Err(Damage::malformed(format!("one meaning for the id {id}"), "two, as if two runs were joined"))
        }
        _ => {
            ids.insert(id, meaning);
            Ok(())
        }
    }
}

impl Ids {
    /// Takes the element if it is a definition. `place` says where `names` are kept.
    pub(super) fn define<'a>(
        &mut self,
        element: &Element<'a>,
        input: &mut &'a [u8],
        names: &mut Names,
        place: fn(u32) -> NameId,
    ) -> Result<(), Stop> {
        if !matches!(element.name, b"metric" | b"event" | b"userevent") {
            return Ok(());
        }
        let [mut name, mut detail] = <[Cow<'a, [u8]>; 2]>::default();
        grammar::children(element, input, |child, input| {
            let text = take_text(&child, input)?;
            match child.name {
                b"name" => name = text,
                b"group" | b"units" => detail = text,
                _ => {}
            }
            Ok(())
        })?;
        let id = element.required("id")?;
        Ok(match element.name {
            b"metric" => insert(&mut self.metrics, id, Metric::new(&name, &detail)),
            b"event" => insert(&mut self.timers, id, place(names.add(&name, Some(&detail)))),
            _ => insert(&mut self.counters, id, place(names.add(&name, None))),
        }?)
    }

    pub(super) fn memory(&self) -> usize {
        (self.metrics.len() + self.timers.len() + self.counters.len()) * 2 * size_of::<(i64, Metric)>()
    }

    pub(super) fn has_the_ids_of(&self, other: &Self) -> bool {
        let same = |ours: &HashMap<i64, NameId>, theirs: &HashMap<i64, NameId>| {
            ours.len() == theirs.len() && ours.keys().all(|id| theirs.contains_key(id))
        };
        same(&self.timers, &other.timers) && same(&self.counters, &other.counters)
    }
}
