//! Turns a candidate into a source and its first unit, or into an archive.

use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

use super::Search;
use super::archive::{Archive, Outcome};
use super::content;
use super::detect::{Content, Detected};
use crate::criteria::Reach;
use crate::format::{Claim, Format, Next, Unit, unit};
use crate::io::{
    BARE_RETURN_ADVICE, Layers, Purpose, check_line_ends, is_named_like_archive, strip_compression_suffix,
};
use crate::rows::{Rows, SourceInfo};
use crate::schema::{Cause, Damage};
use crate::source::{Folder, Member, Members, Source, stored_names};

/// The start of the `._*` files in which macOS keeps another file's attributes.
const APPLE_DOUBLE_MAGIC: &[u8] = &[0x00, 0x05, 0x16, 0x07];

/// Of a file that is not recognised.
const SHOWN_BYTES: usize = 32;

const UTF16_ADVICE: &str = "the text is in UTF-16; save it as UTF-8";

/// Something that may be a source.
pub(crate) enum Candidate {
    /// `named` if it was given as an input, rather than found in a folder.
    File {
        path: PathBuf,
        named: bool,
        reach: Reach,
    },
    /// Files that are named like a run of `format`.
    Run {
        folder: Folder,
        format: Arc<dyn Format>,
        members: Members,
    },
    Member(Box<Member>, Option<Folder>),
    Bytes(String, Bytes),
    Stream(String, Box<dyn Read + Send>),
    Unreadable(PathBuf, io::Error),
    /// A folder that the sink remembers as unreadable.
    ReadableAgain(PathBuf),
    NestedDataset(PathBuf),
    /// A member whose fate the archive has settled.
    Settled(Box<Ready>),
    /// Follows an archive's last member.
    ArchiveEnd(Box<Outcome>),
}

/// A source with its work. One that is skipped or has failed gets a unit that says so.
pub(crate) struct Ready {
    pub(crate) info: SourceInfo,
    pub(crate) unit: Box<dyn Unit>,
    /// Its size once any compression around it is undone.
    pub(crate) bytes: u64,
    /// What is yet to be hashed.
    pub(crate) content: Option<content::Content>,
}

pub(crate) enum Opened {
    Source(Ready),
    Archive(Box<Archive>),
    /// An archive or a folder that has been read, and its own row if it had problems.
    Container(SourceInfo, Option<Box<Ready>>),
    /// It is gone, or the sink holds it.
    Nothing,
}

impl Ready {
    pub(crate) fn failed(info: SourceInfo, damage: Damage) -> Self {
        Self { info, unit: unit(|_| Err(damage)), bytes: 0, content: None }
    }

    pub(crate) fn skipped(info: SourceInfo, remark: Option<String>) -> Self {
        let unit = unit(|out| {
            remark.into_iter().for_each(|remark| out.warn(Cause::Unrecognized(remark).into()));
            Ok(Vec::new())
        });
        Self { info, unit, bytes: 0, content: None }
    }
}

/// How a file was come by.
struct Origin {
    folder: Option<Folder>,
    named: bool,
    reach: Reach,
}

impl Candidate {
    /// What decides its shard. Members go with their archive, and never get here.
    pub(crate) fn path(&self) -> &Path {
        match self {
            Self::File { path, .. }
            | Self::Run { folder: Folder::OnDisk(path), .. }
            | Self::Unreadable(path, _)
            | Self::ReadableAgain(path)
            | Self::NestedDataset(path) => path,
            Self::Bytes(name, _) | Self::Stream(name, _) => name.as_ref(),
            Self::Run { .. } | Self::Member(..) | Self::Settled(_) | Self::ArchiveEnd(_) => "".as_ref(),
        }
    }

    pub(crate) fn info(&self) -> SourceInfo {
        match self {
            Self::Run { folder, members: Members { anchor: Some(anchor), .. }, .. } => folder.info_of(anchor),
            Self::Run { folder, format, .. } => folder.info().qualified(format.name()),
            Self::Member(member, _) => member.info.clone(),
            _ => SourceInfo::new(self.path()),
        }
    }

    /// Files that turn out not to belong to a run go to `strays`.
    pub(crate) fn open(self, search: &Arc<Search>, mut info: SourceInfo, strays: &mut Vec<Self>) -> Opened {
        let given = || Origin { folder: None, named: true, reach: search.criteria.top() };
        match self {
            Self::File { path, named, reach } => {
                let folder = path.parent().map(|parent| Folder::OnDisk(parent.to_owned()));
                open_file(search, info, &path, Origin { folder, named, reach })
            }
            Self::Run { folder, format, members } => {
                open_run(search, info, &folder, &*format, &members.names, strays)
            }
            Self::Member(member, folder) => {
                // Others were judged before they were taken out of the archive.
                if folder.is_some() && search.pass_over(&info) {
                    return Opened::Nothing;
                }
                let origin = Origin { folder, named: false, reach: Reach::Included };
                match Layers::from_data(member.data, member.depth) {
                    Ok(layers) => open_content(search, info, layers, origin),
                    Err(damage) => Opened::Source(Ready::failed(info, damage)),
                }
            }
            Self::Bytes(_, bytes) => {
                info.add_file(bytes.len() as u64, None);
                open_content(search, info, Layers::from_bytes(&search.environment, bytes), given())
            }
            Self::Stream(_, reader) => {
                open_content(search, info, Layers::from_reader(&search.environment, reader), given())
            }
            Self::Unreadable(_, error) => Opened::Source(Ready::failed(info, error.into())),
            Self::ReadableAgain(_) => Opened::Container(info, None),
            Self::NestedDataset(_) => {
                info.add_file(0, Some(0));
                skip_once(
                    search,
                    info,
                    "a converted dataset, which is read only when it is named as an input".into(),
                )
            }
            Self::Settled(work) => Opened::Source(*work),
            Self::ArchiveEnd(outcome) => outcome.into_opened(),
        }
    }
}

fn skip_once(search: &Search, info: SourceInfo, remark: String) -> Opened {
    if search.pass_over(&info) { Opened::Nothing } else { Opened::Source(Ready::skipped(info, Some(remark))) }
}

fn open_file(search: &Arc<Search>, mut info: SourceInfo, path: &Path, origin: Origin) -> Opened {
    let layers = match path.metadata() {
        Ok(metadata) if metadata.is_file() => {
            info.add_file_on_disk(&search.environment, path, &metadata);
            info.modified = info.modified.max(neighbours_changed(search, path, info.base_name()));
            if search.pass_over(&info) {
                return Opened::Nothing;
            }
            Layers::open_sized(&search.environment, path, &metadata)
        }
        // It was a file when its folder was listed. Opening a pipe would block.
        Ok(_) if !origin.named => return Opened::Nothing,
        Ok(_) => std::fs::File::open(path)
            .map(|pipe| Layers::from_reader(&search.environment, Box::new(pipe)))
            .map_err(Damage::from),
        Err(error) => Err(error.into()),
    };
    match layers {
        Ok(layers) => open_content(search, info, layers, origin),
        Err(damage) if origin.named => Opened::Source(Ready::failed(info, damage)),
        Err(damage) => match path.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Opened::Nothing,
            Ok(link)
                if link.is_symlink()
                    && info.bytes.is_none()
                    && !is_named_like_input(search, info.base_name()) =>
            {
                info.add_file_on_disk(&search.environment, path, &link);
                skip_once(search, info, format!("a link that leads nowhere ({damage})"))
            }
            _ => Opened::Source(Ready::failed(info, damage)),
        },
    }
}

/// A copy can keep a file's modification time, so this is when its inode changed.
fn neighbours_changed(search: &Search, path: &Path, name: &str) -> Option<i64> {
    let names =
        search.formats.iter().filter_map(|format| format.neighbour_of(strip_compression_suffix(name)));
    let neighbours = names
        .filter_map(|name| stored_names(&name).find_map(|name| path.with_file_name(name).metadata().ok()));
    neighbours
        .map(|file| file.ctime().saturating_mul(1_000_000).saturating_add(file.ctime_nsec() / 1000))
        .max()
}

fn is_named_like_input(search: &Search, name: &str) -> bool {
    search.claims_name(name) || is_named_like_archive(name)
}

fn open_content(search: &Arc<Search>, mut info: SourceInfo, layers: Layers, origin: Origin) -> Opened {
    let stored_name = info.base_name().to_owned();
    let Detected { content, mut layers, name } = match search.detect(&stored_name, layers) {
        Ok(detected) => detected,
        Err(damage) => return Opened::Source(Ready::failed(info, damage)),
    };
    let is_attributes =
        layers.prefix().starts_with(APPLE_DOUBLE_MAGIC) && (!origin.named || name.starts_with("._"));
    let format = match content {
        Content::Of(format) => Some(format),
        // An archive opens those inside it by itself, so that one limit covers them all.
        Content::Archive if info.member.is_none() => {
            return match Archive::new(search, info.clone(), layers, origin.reach) {
                Ok(archive) => Opened::Archive(Box::new(archive)),
                Err(damage) => Opened::Source(Ready::failed(info, damage)),
            };
        }
        _ if is_attributes => return Opened::Source(Ready::skipped(info, None)),
        _ => {
            let is_forced = origin.named && search.is_of_one_format;
            let forced = search.formats.first().filter(|_| is_forced).map(|format| &**format);
            let is_explained = search.explain(&info, name, layers.prefix()).is_some();
            search.claimant(name, layers.prefix(), Claim::Name).or(forced.filter(|_| !is_explained))
        }
    };
    let Some(format) = format else {
        return Opened::Source(unrecognised(search, info, layers, name, origin.named));
    };
    info.format = Some(format.name().to_owned());
    if is_utf16(layers.prefix()) && format.detect(name, layers.prefix()) != Some(Claim::Content) {
        return Opened::Source(Ready::failed(
            info,
            Damage::from(Cause::Unsupported(UTF16_ADVICE.into())).at(0),
        ));
    }
    Opened::Source(match layers.into_data() {
        Ok((data, damage)) => {
            let bytes = data.len();
            let source = Source::single(&search.environment, name, data, origin.folder, origin.named);
            let content = search.hashes.then(|| {
                let neighbour = format.neighbour_of(name).and_then(|name| source.beside(&name));
                let files = [source.file().clone()].into_iter().chain(neighbour).collect();
                content::Content {
                    files,
                    is_run: false,
                    is_damaged: damage.is_some(),
                    may_hide_cuts: format.may_hide_cuts(),
                }
            });
            let unit = match (damage, format.open(source)) {
                (None, first) => first,
                (Some(damage), first) => Box::new(AfterDamage(damage, first)),
            };
            Ready { info, unit, bytes, content }
        }
        Err(damage) => Ready::failed(info, damage),
    })
}

/// A source's first unit, and the damage to the compression around it.
struct AfterDamage(Damage, Box<dyn Unit>);

impl Unit for AfterDamage {
    fn run(self: Box<Self>, out: &mut Rows) -> Next {
        out.report(self.0);
        self.1.run(out)
    }

    fn memory(&self) -> usize {
        self.1.memory()
    }
}

fn unrecognised(search: &Search, info: SourceInfo, mut layers: Layers, name: &str, named: bool) -> Ready {
    // A tar without members is all zeros, and nothing is lost there.
    let is_empty_tar = is_named_like_archive(name) && layers.is_all_zeros();
    let explanation = search.explain(&info, name, layers.prefix());
    let reason = match layers.prefix() {
        [] => "the file is empty".to_owned(),
        text if is_utf16(text) => UTF16_ADVICE.to_owned(),
        text if !text.contains(&0) && check_line_ends(text).is_err() => BARE_RETURN_ADVICE.to_owned(),
        content => {
            let line = content.trim_ascii_start().split(|&byte| byte == b'\n').next().unwrap_or_default();
            let start = line[..line.len().min(SHOWN_BYTES)].escape_ascii();
            format!("the content is of no known format; found `{start}`")
        }
    };
    match layers.into_damage() {
        Some(damage) => Ready::failed(info, damage),
        None if (named || is_named_like_archive(name)) && !is_empty_tar => {
            let reason = explanation.unwrap_or(reason);
            Ready::failed(info, Damage::from(Cause::Unrecognized(reason)).at(0))
        }
        None => Ready::skipped(info, explanation),
    }
}

/// By its byte-order mark.
fn is_utf16(prefix: &[u8]) -> bool {
    matches!(prefix, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}

/// Confirms a run by the content of its files. One that another format knows is not part of it.
fn open_run(
    search: &Arc<Search>,
    mut info: SourceInfo,
    folder: &Folder,
    format: &dyn Format,
    names: &[String],
    strays: &mut Vec<Candidate>,
) -> Opened {
    let stray = |name: &String| match folder {
        Folder::OnDisk(path) => {
            Some(Candidate::File { path: path.join(name), named: false, reach: Reach::Included })
        }
        Folder::Held(held) => {
            Some(Candidate::Member(Box::new(held.members.get(name)?.clone()), Some(folder.clone())))
        }
    };
    let mut files = Vec::new();
    let mut confirmed = false;
    for stored_name in names {
        let name = strip_compression_suffix(stored_name);
        let Some(file) = folder.file(&search.environment, stored_name, name) else {
            strays.extend(stray(stored_name));
            continue;
        };
        if !confirmed {
            let mut layers = file.layers(Purpose::Parse);
            match search.claimant(name, layers.as_mut().map_or(&[][..], Layers::prefix), Claim::Content) {
                Some(claimant) if claimant.name() == format.name() => confirmed = true,
                Some(_) => {
                    strays.extend(stray(stored_name));
                    continue;
                }
                None => {}
            }
        }
        file.count_into(&mut info);
        files.push(file);
    }
    if !confirmed {
        *strays = names.iter().filter_map(stray).collect();
        return Opened::Nothing;
    }
    if search.pass_over(&info) {
        return Opened::Nothing;
    }
    info.format = Some(format.name().to_owned());
    Opened::Source(Ready {
        bytes: info.bytes.unwrap_or(0),
        info,
        content: search.hashes.then(|| content::Content {
            files: files.clone(),
            is_run: true,
            is_damaged: false,
            may_hide_cuts: format.may_hide_cuts(),
        }),
        unit: format.open(Source::run(&search.environment, files)),
    })
}
