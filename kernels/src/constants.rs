//! A detector's calibration constants as columns, for a study that changes them in memory.

use std::collections::BTreeMap;

/// One constant of every channel.
#[derive(Clone, Debug, PartialEq)]
pub struct ConstantColumn {
    pub name: &'static str,
    /// The numbers that each channel has, such as one for each capacitor.
    pub width: usize,
    pub is_whole: bool,
    /// It says which channel a row is.
    pub is_key: bool,
    pub values: Vec<f64>,
}

/// New values for whole columns, by name.
pub type ConstantChanges = BTreeMap<String, Vec<f64>>;

/// Where a channel of type `C` keeps a constant.
pub(crate) enum Constant<C> {
    /// With their number. The function gives none for a channel that lacks them.
    Reals(usize, fn(&mut C) -> &mut [f32]),
    /// With its largest value.
    Whole(u32, fn(&C) -> u32, fn(&mut C, u32)),
    Key(fn(&C) -> u32),
}

pub(crate) type Constants<C> = [(&'static str, Constant<C>)];

/// What a channel lacks is NaN.
pub(crate) fn read<C>(constants: &Constants<C>, mut channels: Vec<C>) -> Vec<ConstantColumn> {
    let column = |(name, constant): &(&'static str, Constant<C>)| {
        let (mut values, mut width) = (Vec::new(), 1);
        for channel in &mut channels {
            match *constant {
                Constant::Reals(count, reals) => {
                    let known = reals(channel).iter().map(|&real| f64::from(real));
                    values.extend(known.chain(std::iter::repeat(f64::NAN)).take(count));
                    width = count;
                }
                Constant::Whole(_, get, _) | Constant::Key(get) => values.push(get(channel).into()),
            }
        }
        ConstantColumn {
            name,
            width,
            is_whole: !matches!(constant, Constant::Reals(..)),
            is_key: matches!(constant, Constant::Key(_)),
            values,
        }
    };
    constants.iter().map(column).collect()
}

pub(crate) fn change<C>(
    constants: &Constants<C>,
    mut channels: Vec<C>,
    changes: &ConstantChanges,
) -> Result<Vec<C>, String> {
    let names = Vec::from_iter(constants.iter().map(|&(name, _)| name));
    for (name, values) in changes {
        let constant = &constants[crate::find_name("constant", name, &names)?].1;
        let width = match *constant {
            Constant::Reals(count, _) => count,
            _ => 1,
        };
        if values.len() != width * channels.len() {
            let (given, needed) = (values.len(), width * channels.len());
            return Err(format!("`{name}` has {given} values, and needs {needed}"));
        }
        for (row, (channel, values)) in channels.iter_mut().zip(values.chunks(width)).enumerate() {
            let refuse = |cause: &str| Err(format!("row {row}: `{name}` {cause}"));
            match *constant {
                Constant::Key(_) => return Err(format!("`{name}` cannot be changed")),
                Constant::Whole(largest, _, set) => match values[0] {
                    whole if whole.fract() == 0.0 && (0.0..=largest.into()).contains(&whole) => {
                        set(channel, whole as u32)
                    }
                    other => {
                        return refuse(&format!(
                            "is {other}, not a whole number from 0 to {largest}"
                        ));
                    }
                },
                Constant::Reals(_, reals) => match reals(channel) {
                    [] if values.iter().all(|value| value.is_nan()) => {}
                    [] => return refuse("is given for a channel that has no such table"),
                    _ if values.iter().any(|&value| !(value as f32).is_finite()) => {
                        return refuse("is not finite");
                    }
                    reals => (reals.iter_mut().zip(values)).for_each(|(real, &v)| *real = v as f32),
                },
            }
        }
    }
    Ok(channels)
}
