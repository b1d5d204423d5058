//! The tables that the engine fills for every format.

use crate::table;

table! {
    /// One row per source, unrecognised file, or archive with problems of its own. `source_id` is a hash of
    /// the absolute path and the member, or another number where a dataset also keeps an earlier source of that path.
    pub static SOURCES in sources = "sources" {
        /// The absolute path of the file or folder, or a stream's name.
        path: Text;
        /// The path inside an archive.
        member: Text, nullable;
        /// The format that read it, or `tar` or `zip`.
        format: Label, nullable, public;
        /// The version or layout of the format.
        format_version: Label, nullable, public;
        /// The stored size; for a folder, of the run's files.
        bytes: Int64, nullable, summable;
        /// The latest change to its files.
        modified: Timestamp, nullable;
        /// The processes of the run.
        ranks: Int64, nullable;
        /// Its rows in the tables of its format that were read.
        rows: Int64, summable;
        /// `ok`, `partial` (damaged, some rows kept), `failed`, or `skipped` (no known format).
        status: Label, public;
        /// A hash of the base name and `bytes`, which a move or an archive leaves equal.
        fingerprint: Int64, identifier, sensitive;
        /// A 128-bit hash of the bytes, with outer compression undone, and of the names within a run. Null if nothing
        /// was read, or if the first release converted the source and it has not been met since.
        content_hash: Text, nullable;
        /// When the run began, if its format says.
        started: Timestamp, nullable;
        /// Who ran it: the name, or else the number.
        user: Label, nullable;
        /// The user's number.
        uid: Int64, nullable, sensitive;
        /// The scheduler's job id.
        job: Int64, nullable;
        /// The executable's base name.
        program: Label, nullable;
    }
}

table! {
    /// One row per problem with a source. Rows are capped per source, so do not sum them as a measure of
    /// damage.
    pub static DIAGNOSTICS in diagnostics = "diagnostics" {
        /// `error` if rows are missing or suspect, otherwise `warning`.
        severity: Label, public;
        /// `truncated`, `malformed`, `corrupt`, `unsupported`, `missing`, `ambiguous`, `unrecognized`,
        /// `limit`, `io` or `panic`.
        code: Label, public;
        /// The region, member or file of the source.
        part: Text, nullable;
        /// The byte in the file, after any compression around all of it is undone.
        offset: Int64, nullable;
        /// The line in a text file, counted from 1.
        line: Int64, nullable;
        /// The cause in words.
        message: Text;
    }
}

table! {
    /// One row per named group of `--param` that matched a source's path and member. Nothing here is to be
    /// summed.
    pub static PARAMS in params = "params" {
        /// The group's name.
        name: Label, public;
        /// The text that it matched.
        value: Label;
        /// That text as a number, if it is one.
        number: Float64, nullable, sensitive;
    }
}
