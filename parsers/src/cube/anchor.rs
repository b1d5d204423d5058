//! Reads the definitions: `anchor.xml`, the head of a CUBE3 file, or `remapping.spec`.

use foldhash::HashMap;
use tracemill_core::{Cursor, Damage, Limit, Limits};

use super::records::{Anchor, Attribute, Cnode, Metric, MetricKind, Place, Region, Text, Topology};
use crate::markup::{Element, Stop, Tag, is_zero, next_tag, number, take_text};

/// What an element costs in memory besides its text.
const BYTES_PER_ELEMENT: usize = 96;

/// An element that is open, with its position among its kind.
#[derive(Clone, Copy, PartialEq)]
enum Open {
    Metric(usize),
    Region(usize),
    Cnode(usize),
    Container(usize),
    Location(usize),
    Topology,
    Root,
}

/// Where the definitions end.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    /// At `</cube>`.
    Document,
    /// At `<severity>`, where the values of CUBE3 begin.
    Severity,
    /// With the input, outside any element, as `remapping.spec` does.
    Fragment,
}

struct Reader {
    anchor: Anchor,
    open: Vec<Open>,
    region_of_id: HashMap<i32, u32>,
    limits: Limits,
}

/// On damage, the cursor is left where it is.
pub(super) fn read(cursor: &mut Cursor, limits: Limits) -> Result<(Anchor, End), Damage> {
    let mut reader =
        Reader { anchor: Anchor::default(), open: Vec::new(), region_of_id: HashMap::default(), limits };
    let end = loop {
        match next_tag(cursor, is_zero, |tag, input| reader.take(tag, input))? {
            Some(Some(end)) => break end,
            Some(None) => limits
                .check(Limit::DefinitionBytes, (reader.anchor.bytes + reader.anchor.texts.memory()) as u64)?,
            None if reader.open.is_empty() => break End::Fragment,
            None => return Err(Damage::truncated("the rest of the definitions")),
        }
    };
    Ok((reader.finish()?, end))
}

fn is_container(name: &[u8]) -> bool {
    matches!(name, b"systemtreenode" | b"machine" | b"node" | b"locationgroup" | b"process")
}

fn is_nesting(name: &[u8]) -> bool {
    is_container(name)
        || matches!(name, b"cube" | b"metric" | b"region" | b"cnode" | b"location" | b"thread" | b"cart")
}

impl Reader {
    fn take<'a>(&mut self, tag: Tag<'a>, input: &mut &'a [u8]) -> Result<Option<End>, Stop> {
        match tag {
            Tag::Open(element) if element.name == b"severity" => {
                return Ok(Some(if element.is_empty { End::Document } else { End::Severity }));
            }
            Tag::Open(element) if is_nesting(element.name) => {
                let open = self.begin(&element)?;
                self.anchor.bytes += BYTES_PER_ELEMENT;
                self.open.extend((!element.is_empty).then_some(open));
                self.limits.check(Limit::Depth, self.open.len() as u64)?;
            }
            Tag::Open(element) => self.take_detail(&element, input)?,
            Tag::Close(name) if is_nesting(name) => match (self.open.pop(), name) {
                (Some(Open::Root), b"cube") => return Ok(Some(End::Document)),
                (Some(Open::Metric(_)), b"metric")
                | (Some(Open::Region(_)), b"region")
                | (Some(Open::Cnode(_)), b"cnode") => {}
                (Some(Open::Location(_)), b"location" | b"thread") | (Some(Open::Topology), b"cart") => {}
                (Some(Open::Container(_)), name) if is_container(name) => {}
                _ => {
                    return Err(Damage::malformed(
                        "the end of the open element",
                        format_args!("</{}>", name.escape_ascii()),
                    )
                    .into());
                }
            },
            Tag::Close(_) | Tag::Other => {}
        }
        Ok(None)
    }

    fn attribute_text(&mut self, element: &Element<'_>, name: &str) -> Option<Text> {
        element
            .attribute(name)
            .filter(|text| !text.is_empty())
            .map(|text| self.anchor.texts.intern_lossy(&text))
    }

    fn begin(&mut self, element: &Element<'_>) -> Result<Open, Damage> {
        fn add<T>(list: &mut Vec<T>, item: T) -> usize {
            list.push(item);
            list.len() - 1
        }
        let above = self.open.last().copied();
        let line = |name| element.number::<i64>(name).ok().flatten().filter(|&line| line >= 0);
        Ok(match element.name {
            b"cube" => {
                self.anchor.version =
                    String::from_utf8_lossy(&element.attribute("version").unwrap_or_default()).into_owned();
                Open::Root
            }
            b"metric" => {
                let metric = Metric {
                    id: element.number("id")?,
                    parent: if let Some(Open::Metric(parent)) = above { Some(parent) } else { None },
                    kind: MetricKind::parse(&element.attribute("type").unwrap_or_default()),
                    is_ghost: element.attribute("viztype").is_some_and(|kind| *kind == *b"GHOST"),
                    ..Metric::default()
                };
                Open::Metric(add(&mut self.anchor.metrics, metric))
            }
            b"region" => {
                let (id, file) = (element.required("id")?, self.attribute_text(element, "mod"));
                let position = add(
                    &mut self.anchor.regions,
                    Region { id, file, lines: ["begin", "end"].map(line), ..Region::default() },
                );
                if self.region_of_id.insert(id, position as u32).is_some() {
                    return Err(Damage::malformed("a new region id", id));
                }
                Open::Region(position)
            }
            b"cnode" => {
                let callee = element.required("calleeId")?;
                let parent = if let Some(Open::Cnode(parent)) = above { Some(parent) } else { None };
                let cnode = Cnode {
                    id: element.required("id")?,
                    parent: parent.map(|parent| parent as u32),
                    depth: parent.map_or(0, |parent| self.anchor.cnodes[parent].depth + 1),
                    region: *self
                        .region_of_id
                        .get(&callee)
                        .ok_or_else(|| Damage::malformed("the id of a region", callee))?,
                    parameters: String::new(),
                    file: self.attribute_text(element, "mod"),
                    line: line("line"),
                };
                Open::Cnode(add(&mut self.anchor.cnodes, cnode))
            }
            b"cart" => {
                let name = self.attribute_text(element, "name");
                self.anchor.topologies.push(Topology { name, ..Topology::default() });
                Open::Topology
            }
            name => {
                // The old syntax has no `<type>`, and gives the kind in the element's name.
                let old_kind = match name {
                    b"systemtreenode" => None,
                    b"locationgroup" => Some(&b"process"[..]),
                    b"location" => Some(&b"thread"[..]),
                    name => Some(name),
                };
                let place = Place {
                    id: element.number("id")?.map_or_else(|| element.required("Id"), Ok)?,
                    parent: if let Some(Open::Container(parent)) = above { Some(parent) } else { None },
                    kind: old_kind.map(|kind| self.anchor.texts.intern_lossy(kind)),
                    ..Place::default()
                };
                if is_container(name) {
                    Open::Container(add(&mut self.anchor.containers, place))
                } else {
                    Open::Location(add(&mut self.anchor.locations, place))
                }
            }
        })
    }

    /// An element that describes the open one.
    fn take_detail<'a>(&mut self, element: &Element<'a>, input: &mut &'a [u8]) -> Result<(), Stop> {
        let open = self.open.last().copied().unwrap_or(Open::Root);
        let attribute = |name| element.attribute(name).unwrap_or_default();
        match (open, element.name) {
            (_, b"attr") => self.add_attribute(open, &attribute("key"), &attribute("value")),
            (Open::Cnode(cnode), b"parameter") => {
                let parameters = &mut self.anchor.cnodes[cnode].parameters;
                let [key, value] =
                    ["parkey", "parvalue"].map(|name| String::from_utf8_lossy(&attribute(name)).into_owned());
                self.anchor.bytes += key.len() + value.len();
                parameters.extend([if parameters.is_empty() { "" } else { ", " }, &key, "=", &value]);
            }
            (Open::Topology, _) => self.take_topology_detail(element, input)?,
            (Open::Root, b"murl") => drop(take_text(element, input)?),
            (Open::Root | Open::Cnode(_), _) => {}
            (_, name) => {
                let text = take_text(element, input)?;
                self.set_detail(open, name, &text)?;
            }
        }
        Ok(())
    }

    fn set_detail(&mut self, open: Open, name: &[u8], text: &[u8]) -> Result<(), Damage> {
        let Anchor { texts, metrics, regions, containers, locations, bytes, .. } = &mut self.anchor;
        let mut set =
            |field: &mut Option<Text>| *field = (!text.is_empty()).then(|| texts.intern_lossy(text));
        let place = match open {
            Open::Metric(metric) => {
                *bytes += text.len();
                set_metric_detail(&mut metrics[metric], name, text);
                return Ok(());
            }
            Open::Region(region) => {
                match name {
                    b"name" => set(&mut regions[region].name),
                    b"mangled_name" => set(&mut regions[region].mangled_name),
                    b"paradigm" => set(&mut regions[region].paradigm),
                    b"role" => set(&mut regions[region].role),
                    _ => {}
                }
                return Ok(());
            }
            Open::Container(container) => &mut containers[container],
            Open::Location(location) => &mut locations[location],
            _ => return Ok(()),
        };
        match name {
            b"name" => set(&mut place.name),
            b"type" => set(&mut place.kind),
            b"rank" => place.rank = Some(number(text).ok_or_else(|| Damage::unexpected("a rank", text))?),
            _ => {}
        }
        Ok(())
    }

    fn take_topology_detail<'a>(&mut self, element: &Element<'a>, input: &mut &'a [u8]) -> Result<(), Stop> {
        let Some(topology) = self.anchor.topologies.last_mut() else { return Ok(()) };
        if element.name == b"dim" {
            topology.sizes.push(element.required("size")?);
            topology.periodic.push(
                element.attribute("periodic").is_some_and(|flag| matches!(&*flag, b"true" | b"1")).into(),
            );
        } else if element.name == b"coord" {
            let text = take_text(element, input)?;
            let coordinates = text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).map(number);
            let coordinates: Vec<i64> =
                coordinates.collect::<Option<_>>().ok_or_else(|| Damage::unexpected("coordinates", &text))?;
            self.anchor.bytes += size_of_val(coordinates.as_slice());
            topology.points.push((element.number("locId")?.or(element.number("thrdId")?), coordinates));
        }
        self.anchor.bytes += BYTES_PER_ELEMENT;
        Ok(())
    }

    fn add_attribute(&mut self, open: Open, key: &[u8], value: &[u8]) {
        let anchor = &mut self.anchor;
        let (scope, scope_id) = match open {
            Open::Metric(metric) => ("metric", anchor.metrics[metric].id.map(u32::cast_signed)),
            Open::Region(region) => ("region", Some(anchor.regions[region].id)),
            Open::Cnode(cnode) => ("cnode", Some(anchor.cnodes[cnode].id)),
            Open::Container(container) => ("system", Some(anchor.containers[container].id)),
            Open::Location(location) => ("location", Some(anchor.locations[location].id)),
            Open::Topology | Open::Root => ("cube", None),
        };
        let [key, value] = [key, value].map(|text| anchor.texts.intern_lossy(text));
        anchor.bytes += BYTES_PER_ELEMENT;
        anchor.attributes.push(Attribute { scope, scope_id, key, value });
    }

    /// Checks what values are looked up by.
    fn finish(mut self) -> Result<Anchor, Damage> {
        fn repeated<T: Ord>(items: impl Iterator<Item = T>) -> Option<T> {
            let mut items: Vec<_> = items.collect();
            items.sort_unstable();
            let first = items.windows(2).position(|pair| pair[0] == pair[1])?;
            Some(items.swap_remove(first))
        }
        let anchor = &mut self.anchor;
        anchor.locations.sort_by_key(|location| location.id);
        if let Some((location, expected)) =
            anchor.locations.iter().zip(0..).find(|(location, id)| location.id != *id)
        {
            return Err(Damage::malformed(format!("a location with the id {expected}"), location.id));
        }
        let twice = (repeated(anchor.cnodes.iter().map(|cnode| cnode.id))
            .map(|id| format!("the cnode id {id}")))
        .or_else(|| {
            repeated(anchor.metrics.iter().filter_map(|metric| metric.id))
                .map(|id| format!("the metric id {id}"))
        });
        if let Some(twice) = twice {
            return Err(Damage::malformed("distinct ids", format_args!("{twice} twice")));
        }
        anchor.bytes += anchor.texts.memory();
        Ok(self.anchor)
    }
}

fn set_metric_detail(metric: &mut Metric, name: &[u8], text: &[u8]) {
    let text = String::from_utf8_lossy(text.trim_ascii()).into_owned();
    match name {
        b"uniq_name" => metric.name = text,
        b"disp_name" => metric.display_name = text,
        b"dtype" => metric.dtype = text,
        b"uom" => metric.unit = text,
        b"descr" => metric.description = text,
        b"cubepl" => metric.expression = text,
        b"cubeplinit" => metric.initialisation = text,
        b"cubeplaggr" => metric.has_own_aggregation |= !text.is_empty(),
        b"val" => metric.is_void = text == "VOID",
        _ => {}
    }
}
