//! The compression formats behind one streaming interface.

use zstd::stream::raw::{InBuffer, Operation, OutBuffer};

/// Dictionaries up to the size that `xz -9` and `zstd --long` use.
const XZ_MEMORY_LIMIT: u64 = 128 << 20;
const GZIP_WINDOW_BITS: u8 = 15;

/// A compression format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Codec {
    /// RFC 1950.
    Zlib,
    /// RFC 1952.
    Gzip,
    /// bzip2.
    Bzip2,
    /// Zstandard.
    Zstd,
    /// xz.
    Xz,
}

impl Codec {
    /// The codec of a whole file that starts with `prefix`.
    pub fn detect(prefix: &[u8]) -> Option<Self> {
        match prefix {
            [0x1f, 0x8b, 0x08, ..] => Some(Self::Gzip),
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => Some(Self::Bzip2),
            // The second form is a skippable frame, with which parallel compressors start.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            _ => None,
        }
    }

    /// The format's usual name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Zlib => "zlib",
            Self::Gzip => "gzip",
            Self::Bzip2 => "bzip2",
            Self::Zstd => "zstd",
            Self::Xz => "xz",
        }
    }
}

/// The decoder of one stream.
pub(super) enum Decoder {
    Deflate(flate2::Decompress),
    Bzip2(bzip2::Decompress),
    Zstd(zstd::stream::raw::Decoder<'static>),
    Xz(liblzma::stream::Stream),
}

pub(super) struct Step {
    pub(super) read: usize,
    /// An error is the library's own message.
    pub(super) stream_ended: Result<bool, String>,
}

impl Decoder {
    pub(super) fn new(codec: Codec) -> std::io::Result<Self> {
        Ok(match codec {
            Codec::Zlib => Self::Deflate(flate2::Decompress::new(true)),
            Codec::Gzip => Self::Deflate(flate2::Decompress::new_gzip(GZIP_WINDOW_BITS)),
            Codec::Bzip2 => Self::Bzip2(bzip2::Decompress::new(false)),
            Codec::Zstd => Self::Zstd(zstd::stream::raw::Decoder::new()?),
            Codec::Xz => Self::Xz(liblzma::stream::Stream::new_stream_decoder(XZ_MEMORY_LIMIT, 0)?),
        })
    }

    /// Decodes from `input` into the spare capacity of `output`.
    pub(super) fn step(&mut self, input: &[u8], output: &mut Vec<u8>) -> Step {
        let (read, stream_ended) = match self {
            Self::Deflate(decoder) => {
                let before = decoder.total_in();
                let status = decoder.decompress_vec(input, output, flate2::FlushDecompress::None);
                let status = status.map_err(|error| error.message().unwrap_or("invalid data").to_owned());
                (decoder.total_in() - before, status.map(|status| status == flate2::Status::StreamEnd))
            }
            Self::Bzip2(decoder) => {
                let before = decoder.total_in();
                let status = decoder.decompress_vec(input, output).map_err(|error| error.to_string());
                (decoder.total_in() - before, status.map(|status| status == bzip2::Status::StreamEnd))
            }
            Self::Zstd(decoder) => {
                let (mut input, end) = (InBuffer::around(input), output.len());
                let wanted = decoder.run(&mut input, &mut OutBuffer::around_pos(output, end));
                (input.pos() as u64, wanted.map(|wanted| wanted == 0).map_err(|error| error.to_string()))
            }
            Self::Xz(decoder) => {
                let before = decoder.total_in();
                let status = decoder.process_vec(input, output, liblzma::stream::Action::Run);
                let status = status.map_err(|error| error.to_string());
                (
                    decoder.total_in() - before,
                    status.map(|status| status == liblzma::stream::Status::StreamEnd),
                )
            }
        };
        Step { read: read as usize, stream_ended }
    }
}
