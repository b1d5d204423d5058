//! The charts with axes, as SVG. They hold numbers, and no text from an input.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::show::glance::PARTS;
use crate::trace::Pictures;
use crate::{Class, Curve, Point, Timeline};
use minijinja::Value;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use tracemill_core::{Error, Result};

use tracemill_sinks::quantity;

pub(super) const COLOURS: [RGBColor; 8] = [
    RGBColor(31, 41, 55),
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(120, 94, 240),
];
/// Reads and writes, as in the style sheet.
const DIRECTIONS: [RGBColor; 2] = [COLOURS[1], COLOURS[2]];
/// Those of the [`PARTS`] of a worker's time, and of its idleness.
pub(super) const PART_COLOURS: [RGBColor; 7] = [
    RGBColor(243, 179, 119),
    COLOURS[1],
    COLOURS[3],
    COLOURS[7],
    COLOURS[4],
    COLOURS[6],
    RGBColor(209, 213, 219),
];
const INK: RGBColor = RGBColor(91, 100, 114);
const GRID: RGBColor = RGBColor(232, 234, 238);
const WIDE: u32 = 1100;
const HALF: u32 = 540;

pub(super) fn css(RGBColor(red, green, blue): RGBColor) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
type Drawn = std::result::Result<(), DrawingAreaErrorKind<std::io::Error>>;
type Label<'a> = &'a dyn Fn(f64) -> String;

struct Axes<'a> {
    size: (u32, u32),
    x: Range<f64>,
    /// Where the labels of x stand, and what they say.
    ticks: Vec<(f64, String)>,
    top: f64,
    y_label: Label<'a>,
}

fn chart(
    Axes { size, x, ticks, top, y_label }: Axes<'_>,
    draw: impl FnOnce(&mut Chart<'_, '_>) -> Drawn,
) -> Result<Value> {
    let mut svg = String::new();
    let plot = |svg: &mut String| -> Drawn {
        let (area, font) = (
            SVGBackend::with_string(svg, size).into_drawing_area(),
            ("sans-serif", 15).into_font().color(&INK),
        );
        let top = if top.is_normal() && top > 0.0 { top.min(1e300) } else { 1.0 };
        let mut frame = ChartBuilder::on(&area);
        frame.margin_top(10).margin_right(30).x_label_area_size(26).y_label_area_size(84);
        let mut chart = frame.build_cartesian_2d(x, 0.0..top)?;
        let mut mesh = chart.configure_mesh();
        mesh.disable_x_mesh()
            .x_labels(0)
            .y_labels(5)
            .max_light_lines(0)
            .bold_line_style(GRID)
            .axis_style(GRID);
        mesh.label_style(font.clone()).y_label_formatter(&|&value| y_label(value)).draw()?;
        for (at, text) in ticks {
            let (x, y) = chart.backend_coord(&(at, 0.0));
            area.draw_text(&text, &font.pos(Pos::new(HPos::Center, VPos::Top)), (x, y + 8))?;
        }
        draw(&mut chart).and_then(|()| area.present())
    };
    plot(&mut svg).map_err(|error| Error::Invalid(format!("cannot draw a chart: {error}")))?;
    Ok(Value::from_safe_string(svg))
}

/// Curves over a logarithmic axis.
pub(super) fn curves(
    curves: &[Curve],
    height: fn(&Point) -> Option<f64>,
    y_label: Label<'_>,
) -> Result<Value> {
    const MOST_TICKS: usize = 10;
    let points = |curve: &Curve| {
        curve
            .points
            .iter()
            .filter_map(|point| Some((point.at.ln(), height(point).filter(|y| y.is_finite())?.max(0.0))))
            .collect::<Vec<_>>()
    };
    let all = &curves[0].points;
    let ticks = all
        .iter()
        .step_by(all.len().div_ceil(MOST_TICKS))
        .map(|point| (point.at.ln(), point.at.to_string()))
        .collect();
    let (first, last) = (all[0].at.ln(), all[all.len() - 1].at.ln());
    let (margin, top) =
        (0.03 * (last - first), 1.08 * curves.iter().flat_map(points).map(|(_, y)| y).fold(0.0, f64::max));
    chart(Axes { size: (HALF, 260), x: first - margin..last + margin, ticks, top, y_label }, |chart| {
        for (curve, colour) in curves.iter().zip(COLOURS).rev() {
            chart
                .draw_series(LineSeries::new(points(curve), colour.filled().stroke_width(2)).point_size(3))?;
        }
        Ok(())
    })
}

fn over_time<'a>(span: f64, height: u32, top: f64, y_label: Label<'a>) -> Axes<'a> {
    let magnitude = 10_f64.powf((span / 8.0).log10().floor());
    let step = [1.0, 2.0, 5.0]
        .map(|factor| factor * magnitude)
        .into_iter()
        .find(|step| span / step <= 10.0)
        .unwrap_or(10.0 * magnitude);
    let ticks =
        (0..=(span / step) as u32).map(|tick| f64::from(tick) * step).map(|at| (at, quantity(at, "s")));
    Axes { size: (WIDE, height), x: 0.0..span, ticks: ticks.collect(), top, y_label }
}

/// Bytes per second over all ranks, with the writes stacked on the reads.
pub(super) fn rate(timeline: &Timeline) -> Result<Value> {
    let step = timeline.span / Timeline::COLUMNS as f64;
    let rows = || timeline.rows.iter().chain(timeline.shared.as_deref());
    let rates: Vec<_> = (0..Timeline::COLUMNS)
        .map(|column| [0, 1].map(|side| rows().map(|row| row[column][side]).sum::<f64>() / step))
        .collect();
    stacked(&rates, step, "/s", |top, y_label| over_time(timeline.span, 170, top, y_label))
}

/// Bars of bytes that are `step` wide, with the writes stacked on the reads.
fn stacked(
    bars: &[[f64; 2]],
    step: f64,
    suffix: &str,
    axes: impl FnOnce(f64, Label<'_>) -> Axes<'_>,
) -> Result<Value> {
    let top = bars.iter().map(|[read, written]| read + written).fold(0.0, f64::max);
    // In the unit of the labels, the ticks fall on round numbers.
    let unit = 1024_f64.powf(top.max(1.0).log(1024.0).floor());
    let y_label =
        |height| if height == 0.0 { "0".to_owned() } else { quantity(height * unit, "bytes") + suffix };
    chart(axes(top / unit, &y_label), |chart| {
        let bars = bars.iter().zip(0..).flat_map(|(sides, column)| {
            let ([read, written], from) = (sides.map(|side| side / unit), f64::from(column) * step);
            let parts = [(0.0, read), (read, read + written)]
                .into_iter()
                .zip(DIRECTIONS)
                .filter(|((low, high), _)| high > low);
            parts.map(move |((low, high), colour)| {
                Rectangle::new([(from, low), (from + step, high)], colour.filled())
            })
        });
        chart.draw_series(bars).map(drop)
    })
}

/// The bytes of each month, which is counted from the year 0. Only the latest 20 years are drawn.
pub(super) fn months(months: &BTreeMap<i32, [i64; 2]>) -> Result<Value> {
    const MOST_MONTHS: i32 = 240;
    const MOST_TICKS: usize = 10;
    let last = months.last_key_value().map_or(0, |(&month, _)| month);
    let first = months.range(last - MOST_MONTHS + 1..).next().map_or(last, |(&month, _)| month);
    let bars: Vec<_> = (first..=last)
        .map(|month| months.get(&month).map_or([0.0; 2], |bytes| bytes.map(|count| count as f64)))
        .collect();
    let tick = |month: i32| {
        (f64::from(month - first) + 0.5, format!("{}-{:02}", month.div_euclid(12), month.rem_euclid(12) + 1))
    };
    let ticks = (first..=last).step_by(bars.len().div_ceil(MOST_TICKS)).map(tick).collect();
    stacked(&bars, 1.0, "", |top, y_label| Axes {
        size: (WIDE, 190),
        x: 0.0..bars.len() as f64,
        ticks,
        top,
        y_label,
    })
}

/// A cell per step and group of ranks, whose height is divided among the parts of the time.
pub(super) fn activity(pictures: &Pictures) -> Result<Value> {
    let (bins, per_row, top) = (&pictures.activity, pictures.ranks_per_row(), pictures.ranks as f64);
    let (step, rows) = (bins.width as f64 / 1e9, pictures.ranks.div_ceil(per_row));
    let last_step =
        bins.sums.values().filter_map(|sums| sums.iter().rposition(|&time| time != 0)).max().unwrap_or(0);
    let y_label =
        |rank: f64| if rank.fract() == 0.0 && rank < top { format!("rank {rank}") } else { String::new() };
    chart(
        over_time(step * (last_step + 1) as f64, (60 + 24 * rows as u32).min(420), top, &y_label),
        |chart| {
            for row in 0..rows {
                let ranks = per_row.min(pictures.ranks - row * per_row) as f64;
                let heights = |column: usize| {
                    let time =
                        |class: &Class| bins.sums.get(&(row, *class)).map_or(0.0, |sums| sums[column] as f64);
                    let mut parts = PARTS.map(|(_, classes)| classes.iter().map(time).sum::<f64>());
                    parts[0] -= parts[1..].iter().sum::<f64>();
                    // In steps of 5%, neighbours are often equal, and then make one mark.
                    parts.map(|time| {
                        (20.0 * time / ranks / bins.width as f64).round().clamp(0.0, 20.0) / 20.0
                            * 0.9
                            * ranks
                    })
                };
                let (cells, mut left) = (Vec::from_iter((0..=last_step).map(heights)), 0.0);
                for alike in cells.chunk_by(|a, b| a == b) {
                    let (right, mut low) = (left + step * alike.len() as f64, (row * per_row) as f64);
                    for (height, colour) in
                        alike[0].into_iter().zip(PART_COLOURS).filter(|(height, _)| *height > 0.0)
                    {
                        chart.draw_series([Rectangle::new(
                            [(left, low), (right, low + height)],
                            colour.filled(),
                        )])?;
                        low += height;
                    }
                    left = right;
                }
            }
            Ok(())
        },
    )
}

/// A cell per step and group of ranks, in the colour of its main direction, and darker for more bytes.
pub(super) fn by_rank(timeline: &Timeline, ranks: u64) -> Result<Value> {
    /// The faintest cell has this many powers of ten fewer bytes than the darkest. One with a tenth of that stays blank.
    const DECADES: f64 = 4.0;
    let step = timeline.span / Timeline::COLUMNS as f64;
    let places =
        (0..timeline.rows.len()).flat_map(|row| (0..Timeline::COLUMNS).map(move |column| (row, column)));
    let cells: Vec<_> =
        places.map(|(row, column)| (row as f64, column as f64, timeline.rows[row][column])).collect();
    let most = cells.iter().map(|(.., [read, written])| read + written).fold(0.0, f64::max);
    let (per_row, top) = (timeline.ranks_per_row as f64, ranks.max(1) as f64);
    let y_label =
        |rank: f64| if rank.fract() == 0.0 && rank < top { format!("rank {rank}") } else { String::new() };
    chart(over_time(timeline.span, (60 + 24 * timeline.rows.len() as u32).min(300), top, &y_label), |chart| {
        let marks = cells
            .iter()
            .filter(|(.., [read, written])| read + written > most / 10_f64.powf(DECADES + 1.0))
            .map(|&(row, column, [read, written])| {
                let strength = (1.0 + ((read + written) / most).log10() / DECADES).clamp(0.12, 1.0);
                let colour = DIRECTIONS[usize::from(written > read)].mix((100.0 * strength).round() / 100.0);
                Rectangle::new(
                    [
                        (column * step, row * per_row),
                        ((column + 1.0) * step, ((row + 1.0) * per_row).min(top)),
                    ],
                    colour.filled(),
                )
            });
        chart.draw_series(marks).map(drop)
    })
}

/// The reads and then the writes in each of Darshan's ranges of sizes.
pub(super) fn sizes(counts: &[i64]) -> Result<Value> {
    const RANGES: [&str; 10] = [
        "≤ 100 B",
        "≤ 1 KiB",
        "≤ 10 KiB",
        "≤ 100 KiB",
        "≤ 1 MiB",
        "≤ 4 MiB",
        "≤ 10 MiB",
        "≤ 100 MiB",
        "≤ 1 GiB",
        "> 1 GiB",
    ];
    let ticks =
        RANGES.iter().zip(0..).map(|(range, place)| (f64::from(place) + 0.5, (*range).to_owned())).collect();
    let top = counts.iter().max().map_or(0.0, |&most| most as f64);
    let y_label = |count: f64| if count.fract() == 0.0 { quantity(count, "") } else { String::new() };
    chart(Axes { size: (WIDE, 200), x: 0.0..RANGES.len() as f64, ticks, top, y_label: &y_label }, |chart| {
        let bars = counts.iter().enumerate().filter(|(_, count)| **count > 0).map(|(place, &count)| {
            let (direction, range) = (place / RANGES.len(), place % RANGES.len());
            let left = range as f64 + 0.15 + 0.36 * direction as f64;
            Rectangle::new([(left, 0.0), (left + 0.34, count as f64)], DIRECTIONS[direction].filled())
        });
        chart.draw_series(bars).map(drop)
    })
}
