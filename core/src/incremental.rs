//! How a sink tells a scan what it already holds.

use crate::rows::SourceInfo;

/// What to do with a source or an archive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It is new or has changed.
    Read,
    /// The sink holds it as it is.
    Unchanged,
    /// The sink holds its content under another path.
    Copy,
    /// It was removed from the sink, and is to stay out.
    Removed,
    /// It has changed, but this run cannot replace it.
    Deferred,
}

/// What a sink already holds, so that a scan reads only what is new or has changed.
///
/// A sink offers this through [`Sink::incremental`](crate::Sink::incremental). It should remember each source's
/// [`id`](SourceInfo::id), [`bytes`](SourceInfo::bytes) and [`modified`](SourceInfo::modified) as it writes it.
/// Only [`verdict`](Self::verdict) is required. To spare the opening of an archive, remember those that
/// [`Chunk::containers`](crate::Chunk::containers) announces, together with [`Run::scope`](crate::Run::scope).
///
/// What such a sink keeps is taken to stand for the raw files. A dataset among the inputs is therefore refused if
/// it is anonymised, or was made with other options of a format.
pub trait Incremental: Send + Sync {
    /// Asked from the scan's threads, before a source is opened. Only its ids, path, size and time are filled in.
    fn verdict(&self, source: &SourceInfo) -> Verdict;

    /// Asked from the scan's threads, before a source is parsed. It has its format and, if the sink needs that
    /// column of `sources`, its [`content_hash`](SourceInfo::content_hash).
    fn verdict_on_content(&self, _source: &SourceInfo) -> Verdict {
        Verdict::Read
    }

    /// The `source_id` for the rows of a source that is to be parsed, for a sink in which its own may be taken.
    fn id_for(&self, source: &SourceInfo) -> i64 {
        source.id
    }

    /// Whether the sink has a row of `sources` for this path. An archive or a folder has one only if it was damaged,
    /// and its members are then read again. Asked from the scan's threads.
    fn has_row(&self, _source: &SourceInfo) -> bool {
        false
    }

    /// Whether the sink holds some version of a source that a dataset among the inputs offers. That may be the
    /// older one, so its spans then are [repeats](crate::Span::is_repeat).
    fn holds(&self, source: &SourceInfo) -> bool {
        self.verdict(source) != Verdict::Read
    }

    /// Asked once for each source that was read, in order. `false` makes it a copy of an earlier one, and its spans
    /// [repeats](crate::Span::is_repeat).
    fn admit(&self, _source: &SourceInfo) -> bool {
        true
    }
}
