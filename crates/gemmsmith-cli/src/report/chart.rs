//! Draws named points and lines on logarithmic axes, as SVG.

use std::ops::Range;

use anyhow::Result;
use html_escape::encode_safe as escape;
use plotters::{coord::Shift, prelude::*};

use super::ticks::{tick_text, ticks};

const WIDTH: i32 = 860;
/// The height of the axes and their labels. The headings and the legend stand above them.
const PLOT_HEIGHT: i32 = 390;
const MARGIN: i32 = 16;
const Y_LABELS_WIDTH: i32 = 76;
const LINE_HEIGHT: i32 = 20;
/// With more points, only the lowest and the highest are named in the picture. Every point has a tooltip.
const MOST_NAMED: usize = 12;
const FONT: &str = "sans-serif";
/// A size of font, and about how wide its letters are.
const TEXT: (i32, f64) = (17, 7.4);
const SMALL_TEXT: (i32, f64) = (14, 6.6);
const GREY: RGBColor = RGBColor(87, 96, 106);
/// Okabe and Ito's colours, which stay apart for colour-blind readers.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Pixel = (i32, i32);

#[derive(Clone, Debug)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// The share of `y` that its bar reaches either way; 0 for none.
    pub spread: f64,
    pub name: String,
}

/// A grey line that points are read against.
pub struct Guide {
    pub name: String,
    pub corners: Vec<(f64, f64)>,
}

#[derive(Default)]
pub struct Chart {
    pub title: String,
    /// What was measured, and where.
    pub subtitle: String,
    pub x_name: String,
    pub y_name: String,
    /// Each series' name, and its points.
    pub series: Vec<(String, Vec<Point>)>,
    pub guides: Vec<Guide>,
    /// Whether x is a swept size, so that a series is a line.
    pub is_sweep: bool,
}

impl Chart {
    /// The picture; `None` if it would have no points.
    pub fn draw(mut self) -> Result<Option<String>> {
        for (_, points) in &mut self.series {
            points.retain(|point| point.x.ln().is_finite() && point.y.ln().is_finite());
        }
        self.series.retain(|(_, points)| !points.is_empty());
        if self.series.is_empty() {
            return Ok(None);
        }
        let legend = self.legend();
        let top = legend.last().map_or(0, |(_, _, (_, y))| y + LINE_HEIGHT / 2);

        let mut svg = String::new();
        let area = SVGBackend::with_string(&mut svg, (WIDTH as u32, (top + PLOT_HEIGHT) as u32)).into_drawing_area();
        area.fill(&WHITE)?;
        area.draw_text(&self.title, &(FONT, 21).into_text_style(&area), (MARGIN, 12))?;
        area.draw_text(&self.subtitle, &(FONT, TEXT.0).into_font().color(&GREY), (MARGIN, 14 + LINE_HEIGHT))?;
        for (name, colour, (x, y)) in legend {
            let swatch =
                if colour == GREY { [(x, y + 6), (x + 12, y + 8)] } else { [(x + 2, y + 2), (x + 12, y + 12)] };
            area.draw(&Rectangle::new(swatch, colour.filled()))?;
            area.draw_text(name, &(FONT, TEXT.0).into_text_style(&area), (x + 18, y))?;
        }
        let marks = self.draw_axes_and_lines(&area, top)?;
        if !self.is_sweep {
            name_points(&area, &marks)?;
        }
        area.present()?;
        drop(area);

        // The library draws no tooltips, so the points are written here.
        let circles: String = marks.iter().map(|mark| mark.to_svg(if self.is_sweep { 2.5 } else { 3.5 })).collect();
        Ok(Some(svg.replace("</svg>", &format!("{circles}</svg>"))))
    }

    fn coloured_series(&self) -> impl Iterator<Item = (&(String, Vec<Point>), RGBColor)> {
        self.series.iter().zip(COLOURS.into_iter().cycle())
    }

    /// The name, colour and place of each item. They stand above the axes, where they hide no point.
    fn legend(&self) -> Vec<(&str, RGBColor, Pixel)> {
        let series = self.coloured_series().map(|((name, _), colour)| (name.as_str(), colour));
        let mut x = MARGIN;
        let mut y = 20 + 2 * LINE_HEIGHT;
        let mut items = Vec::new();
        for (name, colour) in series.chain(self.guides.iter().map(|guide| (guide.name.as_str(), GREY))) {
            let width = 36 + text_width(name, TEXT);
            if x > MARGIN && x + width > WIDTH {
                x = MARGIN;
                y += LINE_HEIGHT;
            }
            items.push((name, colour, (x, y)));
            x += width;
        }
        items
    }

    /// Returns the points, where they are to be drawn.
    fn draw_axes_and_lines(&self, area: &Area<'_>, top: i32) -> Result<Vec<Mark<'_>>> {
        let points = || self.series.iter().flat_map(|(_, points)| points);
        let corners = || self.guides.iter().flat_map(|guide| &guide.corners);
        let across = padded(points().map(|point| point.x).chain(corners().map(|corner| corner.0)), 0.04);
        let up = padded(points().flat_map(ends_of_bar).chain(corners().map(|corner| corner.1)), 0.1);
        let axis = |range: &Range<f64>, whole| range.clone().log_scale().with_key_points(ticks(range, whole));
        let mut builder = ChartBuilder::on(area);
        builder.margin(MARGIN).margin_top(top + MARGIN).x_label_area_size(46).y_label_area_size(Y_LABELS_WIDTH);
        let mut chart = builder.build_cartesian_2d(axis(&across, self.is_sweep), axis(&up, false))?;
        chart
            .configure_mesh()
            .x_desc(&self.x_name)
            .y_desc(&self.y_name)
            .label_style((FONT, TEXT.0))
            .bold_line_style(BLACK.mix(0.1))
            .light_line_style(TRANSPARENT)
            .x_label_formatter(&|value| tick_text(*value))
            .y_label_formatter(&|value| tick_text(*value))
            .draw()?;
        for guide in &self.guides {
            chart.draw_series(LineSeries::new(guide.corners.iter().copied(), GREY.stroke_width(2)))?;
        }

        let mut marks = Vec::new();
        for ((_, points), colour) in self.coloured_series() {
            if self.is_sweep {
                let line = points.iter().map(|point| (point.x, point.y));
                chart.draw_series(LineSeries::new(line, colour.stroke_width(2)))?;
            }
            let bar = |point: &Point| PathElement::new(ends_of_bar(point).map(|y| (point.x, y)), colour);
            chart.draw_series(points.iter().filter(|point| point.spread > 0.0).map(bar))?;
            marks.extend(points.iter().map(|point| Mark {
                point,
                colour,
                at: chart.backend_coord(&(point.x, point.y)),
            }));
        }
        Ok(marks)
    }
}

fn ends_of_bar(point: &Point) -> [f64; 2] {
    [point.y / (1.0 + point.spread), point.y * (1.0 + point.spread)]
}

/// The range of some values, with this share of its length to spare at each end.
fn padded(values: impl Iterator<Item = f64>, spare: f64) -> Range<f64> {
    let (least, most) = values.fold((f64::MAX, 0.0f64), |(least, most), value| (least.min(value), most.max(value)));
    let factor = (most / least).powf(spare).max(1.03);
    least / factor..most * factor
}

fn text_width(text: &str, (_, letter_width): (i32, f64)) -> i32 {
    (text.chars().count() as f64 * letter_width) as i32
}

/// A point in the picture.
struct Mark<'a> {
    point: &'a Point,
    colour: RGBColor,
    at: Pixel,
}

impl Mark<'_> {
    fn to_svg(&self, radius: f64) -> String {
        let (x, y) = self.at;
        let RGBColor(red, green, blue) = self.colour;
        let style = format!("fill=\"rgb({red},{green},{blue})\" fill-opacity=\"0.75\"");
        let tooltip = format!("<title>{}: {:.2}</title>", escape(&self.point.name), self.point.y);
        format!("<circle cx=\"{x}\" cy=\"{y}\" r=\"{radius}\" {style}>{tooltip}</circle>\n")
    }
}

/// Writes names beside points, the most extreme first. A name is left out if it would cover a point or another name.
/// It goes above or below its point if it can, since many points lie on a guide.
fn name_points(area: &Area<'_>, marks: &[Mark<'_>]) -> Result<()> {
    let mut by_height: Vec<_> = marks.iter().collect();
    by_height.sort_by(|one, other| one.point.y.total_cmp(&other.point.y));
    let extremes = by_height.iter().zip(by_height.iter().rev()).flat_map(|(low, high)| [low, high]);
    let count = if marks.len() <= MOST_NAMED { marks.len() } else { 4 };

    let around = |(x, y): Pixel| (x - 4..x + 4, y - 4..y + 4);
    let mut taken: Vec<_> = marks.iter().map(|mark| around(mark.at)).collect();
    let overlap = |one: &Range<i32>, other: &Range<i32>| one.start < other.end && other.start < one.end;
    for mark in extremes.take(count) {
        let (x, y) = mark.at;
        let width = text_width(&mark.point.name, SMALL_TEXT);
        let beside = [-17, 5, -6].into_iter().flat_map(|down| [(x + 7, y + down), (x - 7 - width, y + down)]);
        let mut boxes = beside.map(|(left, top)| (left..left + width, top..top + 12));
        let is_free = |(across, down): &(Range<i32>, Range<i32>)| {
            let is_inside = across.start > MARGIN + Y_LABELS_WIDTH && across.end < WIDTH;
            is_inside && !taken.iter().any(|other| overlap(across, &other.0) && overlap(down, &other.1))
        };
        if let Some(place) = boxes.find(is_free) {
            let style = (FONT, SMALL_TEXT.0).into_font().color(&mark.colour);
            area.draw_text(&mark.point.name, &style, (place.0.start, place.1.start + 1))?;
            taken.push(place);
        }
    }
    Ok(())
}
