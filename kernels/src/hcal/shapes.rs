//! Pulse shapes.

/// Bins of 1 ns in a pulse shape.
pub const SHAPE_BINS: usize = 256;

/// The share of a pulse's charge in each nanosecond.
#[derive(Clone, Debug, PartialEq)]
pub struct PulseShape {
    pub id: u16,
    pub bins: [f32; SHAPE_BINS],
}

impl PulseShape {
    /// CMSSW's shapes: 105 for HPDs, 207 for SiPMs in data and 208 for SiPMs in simulation.
    pub fn built_in() -> Vec<Self> {
        let rows: Vec<&str> = include_str!("../../data/pulse_shapes.csv")
            .lines()
            .skip(1)
            .collect();
        let field = |row: &'static str, column| row.split(',').nth(column).expect("three columns");
        rows.chunks(SHAPE_BINS)
            .map(|rows| Self {
                id: field(rows[0], 0).parse().expect("a shape id"),
                bins: std::array::from_fn(|bin| field(rows[bin], 2).parse().expect("a number")),
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_shapes_have_unit_area() {
        let shapes = PulseShape::built_in();
        assert_eq!(
            shapes.iter().map(|shape| shape.id).collect::<Vec<_>>(),
            [105, 207, 208]
        );
        for shape in shapes {
            assert!((shape.bins.iter().sum::<f32>() - 1.0).abs() < 1e-5);
        }
    }
}
