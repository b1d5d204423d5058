//! Detection: opens compressed layers until a format knows the content, or it is an archive.

use std::sync::Arc;

use super::Search;
use crate::format::{Claim, Format};
use crate::io::{Layers, is_archive, strip_compression_suffix, without_members};
use crate::replay::DATASET_MARKER;
use crate::rows::SourceInfo;
use crate::schema::Damage;

pub(super) enum Content<'a> {
    Of(&'a dyn Format),
    Archive,
    Unknown,
}

pub(super) struct Detected<'a> {
    pub(super) content: Content<'a>,
    pub(super) layers: Layers,
    /// Without the suffixes of the layers that were opened.
    pub(super) name: &'a str,
}

impl Search {
    pub(super) fn claimant(&self, name: &str, prefix: &[u8], claim: Claim) -> Option<&dyn Format> {
        let prefix = without_members(prefix);
        self.formats.iter().map(|format| &**format).find(|format| format.detect(name, &prefix) == Some(claim))
    }

    /// Whether the name alone would make a format open the file.
    pub(super) fn claims_name(&self, name: &str) -> bool {
        self.claimant(strip_compression_suffix(name), &[], Claim::Name).is_some()
    }

    /// What a file is that no format reads, and what to do with it, if that can be told.
    pub(super) fn explain(&self, source: &SourceInfo, name: &str, prefix: &[u8]) -> Option<String> {
        let folder = source.member.as_deref().and_then(|member| member.strip_suffix("/dataset.json"));
        if folder.is_some_and(|folder| folder.ends_with(DATASET_MARKER)) {
            return Some(
                "part of a converted dataset; unpack the archive, and name the dataset's folder".into(),
            );
        }
        self.formats.iter().find_map(|format| format.explain(name, prefix))
    }

    /// A cubex is a tar, but no archive even where the scan is restricted to another format.
    fn is_archive(&self, name: &str, prefix: &[u8]) -> bool {
        let claims =
            |format: &Arc<dyn Format>| format.detect(name, &without_members(prefix)) == Some(Claim::Content);
        is_archive(name, prefix) && !self.other_formats.iter().any(claims)
    }

    pub(super) fn detect<'a>(
        &'a self,
        mut name: &'a str,
        mut layers: Layers,
    ) -> Result<Detected<'a>, Damage> {
        loop {
            let content = match self.claimant(name, layers.prefix(), Claim::Content) {
                Some(format) => Content::Of(format),
                None if self.is_archive(name, layers.prefix()) => Content::Archive,
                None => {
                    let was_compressed;
                    (layers, was_compressed) = layers.peel()?;
                    if was_compressed {
                        name = strip_compression_suffix(name);
                        continue;
                    }
                    Content::Unknown
                }
            };
            return Ok(Detected { content, layers, name });
        }
    }
}
