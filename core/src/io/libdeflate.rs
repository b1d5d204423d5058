//! A safe call into libdeflate, which inflates a whole stream faster than any streaming decoder.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ptr::NonNull;

use libdeflate_sys as sys;

use super::Codec;

pub(super) const TINY_INPUT_BYTES: usize = 1 << 10;
/// libdeflate takes the end of its input a byte at a time, and that is much of a tiny one.
const PADDING_BYTES: usize = 64;

struct Decompressor(NonNull<sys::libdeflate_decompressor>);

impl Decompressor {
    fn new() -> Option<Self> {
        // SAFETY: the call has no preconditions, and a null result becomes `None`.
        NonNull::new(unsafe { sys::libdeflate_alloc_decompressor() }).map(Self)
    }
}

impl Drop for Decompressor {
    fn drop(&mut self) {
        // SAFETY: the pointer came from `libdeflate_alloc_decompressor` and is freed only here.
        unsafe { sys::libdeflate_free_decompressor(self.0.as_ptr()) }
    }
}

thread_local! {
    static DECOMPRESSOR: RefCell<Option<Decompressor>> = RefCell::new(Decompressor::new());
}

pub(super) enum Outcome {
    /// The stream took this many bytes of the input, and its checksum is right.
    Inflated(usize),
    NeedsRoom,
    /// Damaged, incomplete or not for this library: a streaming decoder must look at it.
    Refused,
}

/// Appends the stream at the start of `input` to `output`, writing at most `room` bytes.
pub(super) fn inflate(codec: Codec, input: &[u8], output: &mut Vec<u8>, room: usize) -> Outcome {
    if input.len() > TINY_INPUT_BYTES {
        return call(codec, input, input.len(), output, room);
    }
    let mut padded = [0; TINY_INPUT_BYTES + PADDING_BYTES];
    padded[..input.len()].copy_from_slice(input);
    call(codec, &padded[..input.len() + PADDING_BYTES], input.len(), output, room)
}

/// The stream must end within the first `real_bytes` of `input`.
fn call(codec: Codec, input: &[u8], real_bytes: usize, output: &mut Vec<u8>, room: usize) -> Outcome {
    let decompress = match codec {
        Codec::Zlib => sys::libdeflate_zlib_decompress_ex,
        Codec::Gzip => sys::libdeflate_gzip_decompress_ex,
        _ => return Outcome::Refused,
    };
    DECOMPRESSOR.with_borrow_mut(|decompressor| {
        let Some(Decompressor(decompressor)) = decompressor else { return Outcome::Refused };
        output.reserve(room);
        let spare = output.spare_capacity_mut().as_mut_ptr().cast();
        let (mut read, mut written) = (0, 0);
        // SAFETY: the decompressor is live and borrowed exclusively. libdeflate reads within
        // `input`, and writes at most `room` bytes, which were just reserved.
        let result = unsafe {
            decompress(
                decompressor.as_ptr(),
                input.as_ptr().cast(),
                input.len(),
                spare,
                room,
                &mut read,
                &mut written,
            )
        };
        match result {
            sys::libdeflate_result_LIBDEFLATE_SUCCESS if read <= real_bytes => {
                // SAFETY: on success, the first `written` spare bytes are initialised.
                unsafe { output.set_len(output.len() + written) };
                Outcome::Inflated(read)
            }
            sys::libdeflate_result_LIBDEFLATE_INSUFFICIENT_SPACE => Outcome::NeedsRoom,
            _ => Outcome::Refused,
        }
    })
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn padding_does_not_complete_a_cut_stream() {
        let mut stream = Vec::new();
        flate2::read::ZlibEncoder::new(&[0xff][..], Default::default()).read_to_end(&mut stream).unwrap();
        let cut = stream.strip_suffix(&[0]).expect("the checksum of this byte ends in zero");
        let mut output = Vec::new();
        assert!(matches!(inflate(Codec::Zlib, cut, &mut output, 100), Outcome::Refused));
        assert!(
            matches!(inflate(Codec::Zlib, &stream, &mut output, 100), Outcome::Inflated(read) if read == stream.len())
        );
        assert_eq!(output, [0xff]);
    }
}
