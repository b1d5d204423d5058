//! Collapsed stacks, the input of flame graphs, as a tracemill format. A line is `main;solve;fft 42`.

use std::sync::LazyLock;

use tracemill::plugin::{
    Cause, Claim, Damage, Format, Lines, Next, Role, Rows, Source, Unit, unit, without_bom,
};
use tracemill::{Column, Kind, Table};

/// The format's one table.
pub static STACKS: LazyLock<Table> = LazyLock::new(|| {
    Table::new(
        "collapsed_stacks",
        "One row per line. Sum `samples` over any rows, but not across sources with different sampling rates.",
        [
            Column::new("stack", Kind::Text, "The frames from the root, joined by `;`.")
                .in_profile_as(Role::Path(';')),
            Column::new("leaf", Kind::Label, "The last frame."),
            Column::new("samples", Kind::Int64, "The samples taken in exactly this stack.")
                .summable()
                .in_profile_as(Role::Exclusive("samples")),
        ],
    )
});

/// The format.
#[derive(Clone, Copy, Debug)]
pub struct Collapsed;

/// A frame can hold spaces, so the count is what follows the last one.
fn parse(line: &[u8]) -> Option<(&[u8], i64)> {
    let line = line.trim_ascii();
    let space = line.iter().rposition(|&byte| byte == b' ')?;
    let samples = str::from_utf8(&line[space + 1..]).ok()?.parse().ok()?;
    Some((&line[..space], samples))
}

impl Format for Collapsed {
    fn name(&self) -> &str {
        "collapsed"
    }

    fn tables(&self) -> &[Table] {
        std::slice::from_ref(&STACKS)
    }

    fn detect(&self, name: &str, prefix: &[u8]) -> Option<Claim> {
        // The prefix can end in the middle of a line, so only whole ones are judged.
        let lines = without_bom(prefix).split_inclusive(|&byte| byte == b'\n');
        let mut whole = lines.filter(|line| line.ends_with(b"\n") && !line.trim_ascii().is_empty());
        if whole.clone().all(|line| parse(line).is_some()) && whole.any(|line| line.contains(&b';')) {
            Some(Claim::Content)
        } else {
            name.ends_with(".folded").then_some(Claim::Name)
        }
    }

    fn open(&self, source: Source) -> Box<dyn Unit> {
        unit(move |out| Ok(vec![Box::new(Stacks(source.file().open(out)?.lines()))]))
    }
}

struct Stacks(Lines);

impl Unit for Stacks {
    fn run(mut self: Box<Self>, out: &mut Rows) -> Next {
        while let Some(line) = self.0.next_line()? {
            match parse(line.text) {
                Some((stack, samples)) => {
                    out.row(&STACKS).put(stack).put(stack.rsplit(|&byte| byte == b';').next()).put(samples);
                    if !line.is_terminated {
                        let doubt =
                            Cause::Ambiguous("the last line has no newline, so its count may be cut".into());
                        out.warn(self.0.locate(doubt.into()));
                    }
                }
                None if line.text.trim_ascii().is_empty() => {}
                None => {
                    let damage = Damage::unexpected("frames and a count", line.text);
                    out.report(self.0.locate(damage));
                }
            }
            if out.is_full() {
                return Ok(vec![self]);
            }
        }
        Ok(Vec::new())
    }
}
