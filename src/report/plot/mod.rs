//! Plots at their size in print. This file has step curves in the unit square, such as precision
//! against recall.
//!
//! All lengths are in dots, 300 to the inch. A figure's width is fixed, and it grows downwards
//! to hold its text.

mod axes;
mod dots;
mod font;
mod legend;
mod lines;
mod matrix;
mod sheet;

use std::path::Path;

use anyhow::Result;
use plotters::style::RGBColor;
use plotters::style::text_anchor::HPos;

use axes::{Axes, BOTTOM_MARGIN, LEFT_MARGIN};
pub use dots::{Dot, DotPlot};
use font::Size;
use legend::{Entry, Legend};
pub use lines::{Line, LinePlot, Scale};
pub use matrix::ConfusionPlot;
use sheet::{DOTS_PER_INCH, Pen, Sheet, Text};

const COLUMN_WIDTH: i32 = DOTS_PER_INCH * 33 / 10;
const PAGE_WIDTH: i32 = DOTS_PER_INCH * 7;
const MARGIN: i32 = 12;
const GAP: i32 = 14;
const PANELS_ACROSS: usize = 4;

/// 7.2, 7.9 and 9.1 points.
const SMALL: Size = Size(30);
const NORMAL: Size = Size(33);
const LARGE: Size = Size(38);

/// Okabe and Ito's colours, with indigo for their yellow, which is too faint for a line.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0x00, 0x72, 0xB2),
    RGBColor(0xD5, 0x5E, 0x00),
    RGBColor(0x00, 0x9E, 0x73),
    RGBColor(0xCC, 0x79, 0xA7),
    RGBColor(0xE6, 0x9F, 0x00),
    RGBColor(0x00, 0x00, 0x00),
    RGBColor(0x56, 0xB4, 0xE9),
    RGBColor(0x55, 0x22, 0x99),
];
/// These tell the curves apart in grey too.
const DASHES: [&[i32]; 8] = [
    &[],
    &[17, 14],
    &[1, 11],
    &[20, 11, 1, 11],
    &[32, 12],
    &[7, 13],
    &[16, 10, 1, 10, 1, 10],
    &[56, 10],
];

const RULE: Pen = Pen {
    colour: RGBColor(0xC8, 0xC8, 0xC8),
    width: 2,
    dashes: &[],
};

/// One curve.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    pub name: String,
    /// The figure that the legend shows beside the name, such as `0.753`.
    pub legend: String,
    /// `(x, y)` between 0 and 1, from left to right. Each `y` holds from the `x` before up to its
    /// own, so the area under the points of `eval::pr_curve` is the average precision.
    pub points: Vec<(f64, f64)>,
    /// Chooses the colour and the dashes. Give a model the same one in every figure.
    pub style: usize,
}

fn pen(style: usize) -> Pen {
    let (round, place) = (style / COLOURS.len(), style % COLOURS.len());
    Pen {
        colour: COLOURS[place],
        width: 4,
        dashes: DASHES[(place + round) % DASHES.len()],
    }
}

/// One plot, 3.3 inches wide, for a column of a paper.
#[derive(Clone, Debug, PartialEq)]
pub struct CurvePlot {
    pub title: String,
    pub x_name: String,
    pub y_name: String,
    /// Says what the legend's figures are, such as `AUPRC`.
    pub legend_title: String,
    pub series: Vec<Series>,
}

/// Small plots, four across a page of 7 inches. One legend names the curves of them all, and
/// each has its own figures under it.
#[derive(Clone, Debug, PartialEq)]
pub struct CurveGrid {
    pub title: String,
    pub x_name: String,
    pub y_name: String,
    /// Says what the figures are, such as `AUPRC under each panel`.
    pub legend_title: String,
    pub panels: Vec<Panel>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Panel {
    pub title: String,
    pub series: Vec<Series>,
}

impl CurvePlot {
    /// Writes `stem.svg` and `stem.png`.
    pub fn save(&self, stem: impl AsRef<Path>) -> Result<()> {
        self.lay_out()?.save(stem.as_ref())
    }

    fn lay_out(&self) -> Result<Sheet> {
        let mut sheet = Sheet {
            width: COLUMN_WIDTH,
            ..Sheet::default()
        };
        let height = 680;
        let y_name = NORMAL.wrap(&self.y_name, height);
        let left = MARGIN + y_name.len() as i32 * NORMAL.leading() + LEFT_MARGIN;
        let width = COLUMN_WIDTH - left - 2 * MARGIN;

        let mut y = MARGIN + centred(&mut sheet, &self.title, LARGE, (left, MARGIN), width) + GAP;
        Axes {
            left,
            top: y,
            width,
            height,
        }
        .draw(&mut sheet, 5, &self.series)?;
        turned(&mut sheet, &y_name, y + height / 2);
        y += height + BOTTOM_MARGIN;
        y += centred(&mut sheet, &self.x_name, NORMAL, (left, y), width) + GAP;

        let entries: Vec<_> = (self.series.iter())
            .map(|series| Entry {
                pen: pen(series.style),
                name: &series.name,
                figure: &series.legend,
            })
            .collect();
        foot(&mut sheet, y, &self.legend_title, &entries);
        Ok(sheet)
    }
}

impl CurveGrid {
    /// Writes `stem.svg` and `stem.png`.
    pub fn save(&self, stem: impl AsRef<Path>) -> Result<()> {
        self.lay_out()?.save(stem.as_ref())
    }

    fn lay_out(&self) -> Result<Sheet> {
        let mut sheet = Sheet {
            width: PAGE_WIDTH,
            ..Sheet::default()
        };
        let inner = PAGE_WIDTH - 2 * MARGIN;
        let mut y = MARGIN + centred(&mut sheet, &self.title, LARGE, (MARGIN, MARGIN), inner) + GAP;
        y += Legend {
            width: inner,
            stroke: 96,
            gutter: 44,
        }
        .draw(&mut sheet, (MARGIN, y), &self.names());
        y += centred(
            &mut sheet,
            &self.legend_title,
            SMALL,
            (MARGIN, y + GAP / 2),
            inner,
        ) + GAP;

        for row in self.panels.chunks(PANELS_ACROSS) {
            sheet.line(RULE, [(MARGIN, y), (MARGIN + inner, y)]);
            y = self.lay_out_row(&mut sheet, row, y)?;
        }
        sheet.height = y + MARGIN;
        Ok(sheet)
    }

    /// Draws a row of panels from `top` down, and returns where it ends.
    fn lay_out_row(&self, sheet: &mut Sheet, row: &[Panel], top: i32) -> Result<i32> {
        let height = 330;
        let y_name = NORMAL.wrap(&self.y_name, height);
        let left = MARGIN + y_name.len() as i32 * NORMAL.leading() - GAP / 2;
        let cell = (PAGE_WIDTH - left) / PANELS_ACROSS as i32;
        let (room, width) = (cell - 2 * GAP, cell - LEFT_MARGIN - 3 * GAP);
        let titles: Vec<_> = row
            .iter()
            .map(|panel| SMALL.wrap(&panel.title, room))
            .collect();
        let title_lines = titles.iter().map(Vec::len).max().unwrap_or(0) as i32;
        let axes_top = top + GAP + title_lines * SMALL.leading() + GAP;
        turned(sheet, &y_name, axes_top + height / 2);

        let mut bottom = top;
        for (column, (panel, title)) in (0..).zip(row.iter().zip(titles)) {
            let x = left + column * cell + GAP;
            let axes = Axes {
                left: x + LEFT_MARGIN,
                top: axes_top,
                width,
                height,
            };
            for (line, text) in (0..).zip(title) {
                // Over the middle of the axes, or as near to it as the cell allows.
                let middle = (axes.left + width / 2).min(x + room - SMALL.width(&text) / 2);
                sheet.text(
                    text,
                    (middle, top + GAP + line * SMALL.leading()),
                    HPos::Center,
                    SMALL,
                );
            }
            axes.draw(sheet, 2, &panel.series)?;
            let mut y = axes_top + height + BOTTOM_MARGIN;
            y += centred(sheet, &self.x_name, SMALL, (axes.left, y), width) + GAP / 2;
            let entries: Vec<_> = (panel.series.iter())
                .map(|series| Entry {
                    pen: pen(series.style),
                    name: "",
                    figure: &series.legend,
                })
                .collect();
            y += Legend {
                width: room,
                stroke: 54,
                gutter: 14,
            }
            .draw(sheet, (x, y), &entries);
            bottom = bottom.max(y + GAP / 2);
        }
        // Without these, the figures of neighbouring panels run together.
        for x in (1..row.len() as i32).map(|column| left + column * cell) {
            sheet.line(RULE, [(x, top), (x, bottom)]);
        }
        Ok(bottom)
    }

    /// Each curve that any panel shows, once.
    fn names(&self) -> Vec<Entry<'_>> {
        let mut entries: Vec<Entry> = Vec::new();
        for series in self.panels.iter().flat_map(|panel| &panel.series) {
            let (pen, name) = (pen(series.style), series.name.as_str());
            if !entries
                .iter()
                .any(|entry| (entry.pen, entry.name) == (pen, name))
            {
                entries.push(Entry {
                    pen,
                    name,
                    figure: "",
                });
            }
        }
        entries
    }
}

/// Ends a sheet with a rule at `y`, and a legend under it.
fn foot(sheet: &mut Sheet, mut y: i32, title: &str, entries: &[Entry]) {
    let inner = sheet.width - 2 * MARGIN;
    sheet.line(RULE, [(MARGIN, y), (MARGIN + inner, y)]);
    y += GAP;
    y += centred(sheet, title, SMALL, (MARGIN, y), inner) + GAP / 2;
    let legend = Legend {
        width: inner,
        stroke: 78,
        gutter: 36,
    };
    sheet.height = y + legend.draw(sheet, (MARGIN, y), entries) + MARGIN;
}

/// Writes `text` in the middle of `width`, on as many lines as it needs, and returns the height.
fn centred(sheet: &mut Sheet, text: &str, size: Size, (left, top): (i32, i32), width: i32) -> i32 {
    let mut height = 0;
    for line in size.wrap(text, width) {
        sheet.text(line, (left + width / 2, top + height), HPos::Center, size);
        height += size.leading();
    }
    height
}

/// Writes the name of a y axis up the left edge.
fn turned(sheet: &mut Sheet, lines: &[String], middle: i32) {
    for (line, text) in (0..).zip(lines) {
        let at = (MARGIN + line * NORMAL.leading(), middle);
        sheet.texts.push(Text {
            text: text.clone(),
            at,
            align: HPos::Center,
            size: NORMAL,
            turned: true,
        });
    }
}

#[cfg(test)]
mod tests;
