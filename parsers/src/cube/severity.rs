//! Finds the rows in the `<severity>` section of a CUBE3 file, without parsing their numbers.

use std::ops::Range;

use foldhash::HashMap;
use tracemill_core::{Cursor, Damage, Limit, Limits};

use super::records::Anchor;
use super::stored::{Matrices, Matrix};
use crate::markup::{Tag, is_not_space, next_tag};

enum Found {
    Matrix(u32),
    /// The cnode's id, and the bytes of its text and of the closing tag.
    Row(i32, u64, u64),
    MatrixEnd,
    End,
    Nothing,
}

/// Adds each complete matrix to `matrices`. On damage, the cursor is left where it is.
pub(super) fn index(
    cursor: &mut Cursor,
    anchor: &Anchor,
    limits: &Limits,
    matrices: &mut Matrices,
) -> Result<(), Damage> {
    let cnode_of_id: HashMap<i32, u32> = anchor.cnodes.iter().map(|cnode| cnode.id).zip(0..).collect();
    let mut open: Option<(u32, Matrix)> = None;
    let mut rows = 0;
    loop {
        let found = next_tag(cursor, is_not_space, |tag, input| {
            Ok(match tag {
                Tag::Open(element) if element.name == b"matrix" && !element.is_empty => {
                    Found::Matrix(element.required("metricId")?)
                }
                Tag::Open(element) if element.name == b"row" => {
                    let (rest, text) = element.content(input)?;
                    let closing = input.len() - text.len() - rest.len();
                    *input = rest;
                    Found::Row(element.required("cnodeId")?, text.len() as u64, closing as u64)
                }
                Tag::Close(b"matrix") => Found::MatrixEnd,
                Tag::Close(b"cube") => Found::End,
                _ => Found::Nothing,
            })
        })?;
        match (found.ok_or_else(|| Damage::truncated("</cube>"))?, &mut open) {
            (Found::Matrix(metric), None) if !matrices.by_metric.contains_key(&metric) => {
                open = Some((metric, Vec::new()))
            }
            (Found::Row(id, len, closing), Some((_, listed))) => {
                let cnode = cnode_of_id.get(&id).ok_or_else(|| Damage::malformed("the id of a cnode", id))?;
                let end = cursor.position() - closing;
                listed.push((*cnode, end - len..end));
                rows += 1;
                limits.check(Limit::DefinitionBytes, rows * size_of::<(u32, Range<u64>)>() as u64)?;
            }
            (Found::MatrixEnd, Some(_)) => matrices.by_metric.extend(open.take()),
            (Found::End, None) => return Ok(()),
            (Found::Nothing, _) => {}
            _ => return Err(Damage::malformed("rows inside one matrix per metric", "a tag out of place")),
        }
    }
}
