//! Detection: turns a candidate into a source and its first unit.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

use super::Context;
use crate::io::{Layers, strip_compression_suffix};
use crate::{Cause, Claim, Damage, Format, Source, SourceFile, SourceInfo, Unit, unit};

/// The start of the `._*` files in which macOS keeps another file's attributes.
const APPLE_DOUBLE_MAGIC: &[u8] = &[0x00, 0x05, 0x16, 0x07];

/// Something that may be a source.
pub(super) enum Candidate {
    /// `named` if it was given as an input, rather than found in a folder.
    File {
        path: PathBuf,
        named: bool,
    },
    /// Files that are named like a run of `format`.
    Run {
        folder: PathBuf,
        format: Arc<dyn Format>,
        names: Vec<String>,
    },
    Bytes(String, Bytes),
    Stream(String, Box<dyn Read + Send>),
    Unreadable(PathBuf, io::Error),
    NestedDataset(PathBuf),
}

/// A source with its work. One that is skipped or has failed gets a unit that says so.
pub(super) struct Opened {
    pub(super) info: SourceInfo,
    pub(super) unit: Box<dyn Unit>,
    /// Its size once any compression around it is undone.
    pub(super) bytes: u64,
}

impl Opened {
    pub(super) fn failed(info: SourceInfo, damage: Damage) -> Self {
        Self { info, unit: unit(|_| Err(damage)), bytes: 0 }
    }

    fn skipped(info: SourceInfo, remark: Option<Damage>) -> Self {
        let unit = unit(|out| {
            remark.into_iter().for_each(|remark| out.warn(remark));
            Ok(Vec::new())
        });
        Self { info, unit, bytes: 0 }
    }
}

impl Candidate {
    pub(super) fn path(&self) -> &Path {
        match self {
            Self::File { path, .. }
            | Self::Run { folder: path, .. }
            | Self::Unreadable(path, _)
            | Self::NestedDataset(path) => path,
            Self::Bytes(name, _) | Self::Stream(name, _) => name.as_ref(),
        }
    }

    /// Gives nothing if the sink already holds the source. Files that turn out not to belong to a
    /// run go to `strays`.
    pub(super) fn open(self, context: &Arc<Context>, strays: &mut Vec<Self>) -> Option<Opened> {
        match self {
            Self::File { path, named } => open_file(context, &path, named),
            Self::Run { folder, format, names } => open_run(context, &folder, &*format, names, strays),
            Self::Bytes(name, bytes) => {
                let info =
                    SourceInfo { bytes: Some(bytes.len() as u64), ..SourceInfo::new(name.as_ref(), "") };
                Some(detect(context, info, Layers::from_bytes(context, bytes), None, true))
            }
            Self::Stream(name, reader) => Some(detect(
                context,
                SourceInfo::new(name.as_ref(), ""),
                Layers::from_reader(context, reader),
                None,
                true,
            )),
            Self::Unreadable(path, error) => Some(Opened::failed(SourceInfo::new(&path, ""), error.into())),
            Self::NestedDataset(path) => {
                let remark = "a converted dataset, which is read only when it is named as an input";
                let info = SourceInfo { bytes: Some(0), modified: Some(0), ..SourceInfo::new(&path, "") };
                (!context.pass_over(&info))
                    .then(|| Opened::skipped(info, Some(Cause::Unrecognized(remark.into()).into())))
            }
        }
    }
}

fn open_file(context: &Arc<Context>, path: &Path, named: bool) -> Option<Opened> {
    let mut info = SourceInfo::new(path, "");
    let layers = path.metadata().map_err(Damage::from).and_then(|metadata| {
        if !metadata.is_file() {
            return Ok(Some(Layers::from_reader(context, Box::new(std::fs::File::open(path)?))));
        }
        info.add_file(&metadata);
        (!context.pass_over(&info)).then(|| Layers::open_sized(context, path, &metadata)).transpose()
    });
    Some(match layers.transpose()? {
        Ok(layers) => detect(context, info, layers, path.parent(), named),
        Err(damage) => Opened::failed(info, damage),
    })
}

fn claimant<'a>(context: &'a Context, name: &str, prefix: &[u8], claim: Claim) -> Option<&'a dyn Format> {
    context.formats.iter().map(|format| &**format).find(|format| format.detect(name, prefix) == Some(claim))
}

/// Opens compressed layers until a format knows the content.
fn detect(
    context: &Arc<Context>,
    mut info: SourceInfo,
    mut layers: Layers,
    folder: Option<&Path>,
    named: bool,
) -> Opened {
    let path = info.path.clone();
    let mut name = path.rsplit('/').next().unwrap_or_default();
    let format = loop {
        if let Some(format) = claimant(context, name, layers.prefix(), Claim::Content) {
            break Some(format);
        }
        match layers.peel() {
            Ok((inner, true)) => (layers, name) = (inner, strip_compression_suffix(name)),
            Ok((same, false)) => {
                layers = same;
                break None;
            }
            Err(damage) => return Opened::failed(info, damage),
        }
    };
    let prefix = layers.prefix();
    if format.is_none() && prefix.starts_with(APPLE_DOUBLE_MAGIC) && (!named || name.starts_with("._")) {
        return Opened::skipped(info, None);
    }
    let forced = context.formats.first().filter(|_| named && context.settings.only_format.is_some());
    let format =
        format.or_else(|| claimant(context, name, prefix, Claim::Name)).or(forced.map(|format| &**format));
    let Some(format) = format else {
        let reason =
            if prefix.is_empty() { "the file is empty" } else { "the content is of no known format" };
        return match layers.into_damage() {
            Some(damage) => Opened::failed(info, damage),
            None if named => Opened::failed(info, Damage::from(Cause::Unrecognized(reason.into())).at(0)),
            None => Opened::skipped(info, None),
        };
    };
    info.format = Some(format.name().to_owned());
    match layers.into_data() {
        Ok((data, damage)) => {
            let bytes = data.len();
            let first = format.open(Source::single(context, name, data, folder, named));
            let unit = match damage {
                None => first,
                Some(damage) => unit(|out| {
                    out.report(damage);
                    Ok(vec![first])
                }),
            };
            Opened { info, unit, bytes }
        }
        Err(damage) => Opened::failed(info, damage),
    }
}

/// Confirms a run by the content of its files. One that another format knows is not part of it.
fn open_run(
    context: &Arc<Context>,
    folder: &Path,
    format: &dyn Format,
    names: Vec<String>,
    strays: &mut Vec<Candidate>,
) -> Option<Opened> {
    let mut info =
        SourceInfo { format: Some(format.name().to_owned()), ..SourceInfo::new(folder, format.name()) };
    let stray = |name: &str| Candidate::File { path: folder.join(name), named: false };
    let mut files = Vec::new();
    let mut confirmed = false;
    for stored_name in &names {
        let (name, path) = (strip_compression_suffix(stored_name), folder.join(stored_name));
        if !format.in_run(name) {
            strays.push(stray(stored_name));
            continue;
        }
        if !confirmed {
            let mut layers = Layers::open(context, &path).and_then(Layers::peel_all);
            let prefix = layers.as_mut().map_or(&[][..], Layers::prefix);
            match claimant(context, name, prefix, Claim::Content) {
                Some(claimant) if claimant.name() == format.name() => confirmed = true,
                Some(_) => {
                    strays.push(stray(stored_name));
                    continue;
                }
                None => {}
            }
        }
        let bytes =
            path.metadata().inspect(|metadata| info.add_file(metadata)).map_or(0, |metadata| metadata.len());
        files.push(SourceFile::on_disk(context, name, path, bytes));
    }
    if !confirmed {
        *strays = names.iter().map(|name| stray(name)).collect();
        return None;
    }
    let source = Source::run(context, files);
    (!context.pass_over(&info)).then(|| Opened {
        bytes: info.bytes.unwrap_or(0),
        info,
        unit: format.open(source),
    })
}
