//! Replaces what identifies people, machines and files by keyed hashes.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type, UInt64Type};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, RecordBatch, StringArray, new_null_array};
use arrow_schema::{DataType, Field};
use tracemill_core::{Column, DIAGNOSTICS, Error, Privacy, Result, SourceInfo, Table, without_bom};

const DERIVATION_CONTEXT: &str = "tracemill dataset anonymisation, version 1";
const TEXT_DIGITS: usize = 32;
/// Numbers other than 64-bit ids pass through JSON and floats, which hold 53 bits.
const PLAIN_NUMBER_MASK: i64 = (1 << 53) - 1;

/// A key for BLAKE3. Equal values give equal hashes in every table and run, so joins keep working.
#[derive(Clone)]
pub(crate) struct Key {
    secret: [u8; blake3::KEY_LEN],
    public_mounts: Arc<[String]>,
}

impl Key {
    /// White space around the secret does not count, since editors add it.
    pub(crate) fn derive(secret: &[u8]) -> Result<Self> {
        match without_bom(secret).trim_ascii() {
            [] => Err(Error::Invalid("the key is empty; make one with `openssl rand -hex 32`".to_owned())),
            secret => Ok(Self {
                secret: blake3::derive_key(DERIVATION_CONTEXT, secret),
                public_mounts: Arc::default(),
            }),
        }
    }

    pub(crate) fn with_public_mounts(self, mounts: &[String]) -> Self {
        Self { public_mounts: mounts.into(), ..self }
    }

    /// No text that is hashed can start with this byte, which UTF-8 lacks.
    fn tagged(&self, bytes: [u8; 8]) -> blake3::Hash {
        let mut input = [0xff; 9];
        input[1..].copy_from_slice(&bytes);
        blake3::keyed_hash(&self.secret, &input)
    }

    pub(crate) fn check(&self) -> String {
        blake3::keyed_hash(&self.secret, b"\xfecheck").to_hex()[..TEXT_DIGITS].to_owned()
    }

    pub(crate) fn text(&self, text: &str) -> String {
        blake3::keyed_hash(&self.secret, text.as_bytes()).to_hex()[..TEXT_DIGITS].to_owned()
    }

    fn number(&self, number: i64) -> i64 {
        let hash = self.tagged(number.to_le_bytes());
        i64::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index]))
    }

    /// An id of 0 means that there is none, and stays.
    pub(crate) fn id(&self, id: i64) -> i64 {
        if id == 0 { 0 } else { self.number(id) }
    }

    /// A number in a column that is no id.
    pub(crate) fn plain_number(&self, number: i64) -> i64 {
        self.number(number) & PLAIN_NUMBER_MASK
    }

    /// What the dataset will store of those fields that make a source's key.
    pub(crate) fn identity_of(&self, source: &SourceInfo) -> SourceInfo {
        let mut stored = SourceInfo::default();
        (stored.path, stored.member) =
            (self.text(&source.path), source.member.as_ref().map(|member| self.text(member)));
        (stored.format, stored.bytes, stored.modified) =
            (source.format.clone(), source.bytes, source.modified);
        stored.content_hash = source
            .content_hash
            .and_then(|hash| u128::from_str_radix(&self.text(&format!("{hash:032x}")), 16).ok());
        stored
    }

    fn mount_points(&self, field: &Field, array: &ArrayRef) -> Result<ArrayRef> {
        self.array(field, array, &self.public_mounts.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// For rows of format version 1, in which all else is hashed already.
    pub(crate) fn mounts(&self, table: &Table, batch: &RecordBatch) -> Result<RecordBatch> {
        let columns = table.columns().iter().zip(batch.schema_ref().fields()).zip(batch.columns());
        let arrays = columns.map(|((column, field), array)| match column.privacy() {
            Privacy::MountPoint => self.mount_points(field, array),
            _ => Ok(array.clone()),
        });
        Ok(RecordBatch::try_new(batch.schema(), arrays.collect::<Result<_>>()?)?)
    }

    pub(crate) fn batch(&self, table: &Table, batch: &RecordBatch) -> Result<RecordBatch> {
        let columns = table.columns().iter().zip(batch.schema_ref().fields()).zip(batch.columns());
        let arrays = columns.map(|((column, field), array)| match column.privacy() {
            _ if *table == *DIAGNOSTICS && column.name() == "message" => {
                Ok(Arc::new(StringArray::new_repeated("", array.len())) as ArrayRef)
            }
            Privacy::Public => Ok(array.clone()),
            Privacy::MountPoint => self.mount_points(field, array),
            Privacy::SensitiveExcept(public) => self.array(field, array, public),
            _ => self.array(field, array, &[]),
        });
        Ok(RecordBatch::try_new(batch.schema(), arrays.collect::<Result<_>>()?)?)
    }

    fn array(&self, field: &Field, array: &ArrayRef, public: &[&str]) -> Result<ArrayRef> {
        let hash = |number| {
            if Column::is_identifier(field) { self.id(number) } else { self.plain_number(number) }
        };
        Ok(match array.data_type() {
            DataType::Utf8 => {
                let hide = |text: &str| {
                    if text.is_empty() || public.contains(&text) { text.to_owned() } else { self.text(text) }
                };
                Arc::new(array.as_string::<i32>().iter().map(|text| text.map(hide)).collect::<StringArray>())
            }
            DataType::Dictionary(..) => {
                let labels = array.as_dictionary::<Int32Type>();
                Arc::new(labels.with_values(self.array(field, labels.values(), public)?))
            }
            DataType::Int32 => {
                map_stretches::<Int32Type>(array, |number| hash(number.into()) as i32 & i32::MAX)
            }
            DataType::Int64 => map_stretches::<Int64Type>(array, hash),
            DataType::UInt64 => {
                map_stretches::<UInt64Type>(array, |number| hash(number.cast_signed()).cast_unsigned())
            }
            other if field.is_nullable() => new_null_array(other, array.len()),
            _ => {
                return Err(Error::Invalid(format!(
                    "the sensitive column `{}` can be neither hashed nor null",
                    field.name()
                )));
            }
        })
    }
}

/// Equal ids come together, so each stretch of them is hashed once.
fn map_stretches<T: ArrowPrimitiveType>(array: &ArrayRef, hash: impl Fn(T::Native) -> T::Native) -> ArrayRef {
    let array = array.as_primitive::<T>();
    let mut hashes = Vec::with_capacity(array.len());
    for stretch in array.values().chunk_by(|a, b| a == b) {
        hashes.extend(std::iter::repeat_n(hash(stretch[0]), stretch.len()));
    }
    Arc::new(arrow_array::PrimitiveArray::<T>::new(hashes.into(), array.nulls().cloned()))
}
