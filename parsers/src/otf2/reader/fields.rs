//! An event's attributes and fields, for the tables that keep them as text.

use super::{Context, Reader};
use crate::otf2::grammar::Event;
use crate::otf2::layout::Field;
use crate::otf2::tables::{attributes, events};
use crate::otf2::trace::Trace;

impl Reader {
    pub(super) fn for_each_attribute<'a>(
        &self,
        event: &Event<'_>,
        trace: &'a Trace,
        mut take: impl FnMut(Option<&'a str>, Field<'_>),
    ) {
        let mut name = None;
        event.attributes(|field| match self.local.mapped(field) {
            Field { name: "attribute", value, .. } => {
                name = trace.attributes.get(&value.bits()).map(|&name| trace.definitions.texts.text(name))
            }
            value @ Field { name: "value", .. } => take(name, value),
            _ => {}
        });
    }

    pub(super) fn write_attributes(&mut self, event: &Event<'_>, with: &mut Context<'_>) {
        let (site, trace, mut text) = (self.site(with.calls), with.trace, std::mem::take(&mut self.text));
        self.for_each_attribute(event, trace, |attribute, value| {
            text.clear();
            trace.definitions.write_value(value, &mut text);
            let (place, within) = (site.place(), site.within());
            attributes::row(
                with.out,
                attributes::Values {
                    place,
                    within,
                    time_ns: site.ns,
                    event: event.name(),
                    attribute,
                    value: &*text,
                },
            );
        });
        self.text = text;
    }

    #[inline(never)]
    pub(super) fn write_event(&mut self, event: &Event<'_>, with: &mut Context<'_>) {
        if !with.wants.events {
            return;
        }
        self.text.clear();
        event.fields(|field| with.trace.definitions.write_field(self.local.mapped(field), &mut self.text));
        let site = self.site(with.calls);
        let (place, within, record_type) = (site.place(), site.within(), i32::from(event.kind));
        events::row(
            with.out,
            events::Values {
                place,
                within,
                time_ns: site.ns,
                event: event.name(),
                record_type,
                fields: &*self.text,
            },
        );
    }
}
