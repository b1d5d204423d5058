use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use tracemill::profile::{Page, Side};

use super::diagnose::Thresholds;
use super::scaling::Axis;
use super::view::ViewChoice;
use crate::Session;
use crate::guard::Product;
use crate::inputs::Inputs;
use crate::session::{Opened, Prints};

/// Write one HTML page with each run's summary, its findings and their pictures, which works offline
#[derive(Args)]
#[command(after_help = "Example: tracemill report runs job.darshan -o report.html")]
pub(crate) struct Report {
    #[command(flatten)]
    inputs: Inputs,

    /// The page to write; `-` is standard output
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,

    /// The page's heading
    #[arg(long, value_name = "TEXT", default_value = "Performance report")]
    title: String,

    #[command(flatten)]
    thresholds: Thresholds,

    #[command(flatten)]
    choice: ViewChoice,

    #[command(flatten)]
    axis: Axis,
}

impl Report {
    pub(super) fn run(self, session: &Session<'_>) -> Result<tracemill::Report> {
        session.output(Some(&self.output), &self.inputs, Product::Document, |Opened { out, .. }| {
            let examiner = self.thresholds.examiner(session)?.view(self.choice.view()?);
            let page =
                session.scan(&self.inputs, Prints::AtTheEnd, |scan| Page::read_with(scan, &examiner))?;
            session.mention_copies(page.report());
            page.write(&self.title, &self.axis.settings(Side::Exclusive), out)?;
            Ok(page.report().clone())
        })
    }
}
