//! Finds cheap values for a design's widths, given a judge of each choice.

use std::collections::BTreeMap;

use rayon::prelude::*;

/// A value for each knob. Lower values are cheaper and less accurate.
pub type Choice = Vec<u32>;

/// The most steps that one move lowers a knob by. Multipliers get cheaper only every few bits.
const LONGEST_MOVE: u32 = 4;

pub trait Verdict: Send {
    /// `None` if the choice is not acceptable.
    fn cost(&self) -> Option<u64>;
}

/// A choice that gives no design is not acceptable.
impl<V: Verdict> Verdict for Option<V> {
    fn cost(&self) -> Option<u64> {
        self.as_ref()?.cost()
    }
}

/// Remembers every choice that was judged.
pub struct Search<V, J> {
    limits: Vec<[u32; 2]>,
    judge: J,
    verdicts: BTreeMap<Choice, V>,
}

impl<V: Verdict, J: Fn(&Choice) -> V + Sync> Search<V, J> {
    /// `limits` are each knob's lowest and highest value.
    pub fn new(limits: Vec<[u32; 2]>, judge: J) -> Self {
        Self {
            limits,
            judge,
            verdicts: BTreeMap::new(),
        }
    }

    pub fn into_verdicts(self) -> BTreeMap<Choice, V> {
        self.verdicts
    }

    /// Descends from `start`. If that is not acceptable, all knobs first go up until it is.
    pub fn run(&mut self, start: Choice) {
        let mut here = start;
        let mut cost = loop {
            if let Some((cost, _)) = self.cheapest(vec![here.clone()]) {
                break cost;
            }
            let raise = |(&value, &[_, high]): (&u32, &[u32; 2])| (value + 1).min(high);
            let wider: Choice = here.iter().zip(&self.limits).map(raise).collect();
            if std::mem::replace(&mut here, wider) == here {
                return;
            }
        };
        while let Some(better) = self.improve(&here, cost) {
            (cost, here) = better;
        }
    }

    /// Short moves come first, so that no knob uses up the whole tolerance early. Then one knob may
    /// go up, or a switch off, for another to go down. Last come the moves that save nothing.
    fn improve(&mut self, here: &Choice, cost: u64) -> Option<(u64, Choice)> {
        let knobs = 0..here.len();
        let lowered = |steps: u32| -> Vec<Vec<(usize, i32)>> {
            knobs
                .clone()
                .map(|knob| vec![(knob, -(steps as i32))])
                .collect()
        };
        let trades = knobs.clone().flat_map(|up| {
            let others = knobs.clone().filter(move |&down| down != up);
            others.flat_map(move |down| [1, 2].map(|steps| vec![(up, 1), (down, -steps)]))
        });
        let switches = knobs.clone().filter(|&knob| self.limits[knob] == [0, 1]);
        let pairs =
            switches.flat_map(|off| knobs.clone().map(move |down| vec![(off, -1), (down, -1)]));
        let saving = (1..=LONGEST_MOVE)
            .map(lowered)
            .chain([trades.collect(), pairs.collect()]);
        let rounds = saving
            .map(|moves| (moves, cost))
            .chain([(lowered(1), cost + 1)]);
        for (moves, bar) in rounds {
            let choices = moves.iter().filter_map(|steps| self.moved(here, steps));
            let best = self.cheapest(choices.collect());
            if best.as_ref().is_some_and(|&(found, _)| found < bar) {
                return best;
            }
        }
        None
    }

    fn moved(&self, here: &Choice, steps: &[(usize, i32)]) -> Option<Choice> {
        let mut choice = here.clone();
        for &(knob, step) in steps {
            let [low, high] = self.limits[knob];
            choice[knob] =
                (here[knob].checked_add_signed(step)).filter(|v| (low..=high).contains(v))?;
        }
        Some(choice)
    }

    fn cheapest(&mut self, choices: Vec<Choice>) -> Option<(u64, Choice)> {
        let new = choices
            .iter()
            .filter(|&choice| !self.verdicts.contains_key(choice));
        let (new, judge) = (Vec::from_iter(new.cloned()), &self.judge);
        let judged: Vec<_> = new
            .into_par_iter()
            .map(|choice| (judge(&choice), choice))
            .collect();
        self.verdicts.extend(
            judged
                .into_iter()
                .map(|(verdict, choice)| (choice, verdict)),
        );
        let priced = |choice: Choice| Some((self.verdicts[&choice].cost()?, choice));
        choices.into_iter().filter_map(priced).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Verdict for u64 {
        fn cost(&self) -> Option<u64> {
            Some(*self)
        }
    }

    /// The first knob is dear but saves only in threes, and the errors of both add up.
    fn judge(choice: &Choice) -> Option<u64> {
        let error = 0.5f64.powi(choice[0] as i32) + 0.5f64.powi(choice[1] as i32);
        (error < 3e-3).then(|| u64::from(30 * choice[0].div_ceil(3) + choice[1]))
    }

    #[test]
    fn it_finds_the_cheapest_choice_from_either_side() {
        let all = (1..=24).flat_map(|a| (1..=24).map(move |b| vec![a, b]));
        let cheapest = all.filter_map(|choice| judge(&choice)).min();
        for start in [vec![24, 24], vec![2, 3], vec![20, 9]] {
            let mut search = Search::new(vec![[1, 24]; 2], judge);
            search.run(start);
            assert_eq!(
                search.into_verdicts().into_values().flatten().min(),
                cheapest
            );
        }
    }

    #[test]
    fn it_ends_if_nothing_is_acceptable() {
        let mut search = Search::new(vec![[1, 4]; 2], judge);
        search.run(vec![2, 2]);
        assert!(search.into_verdicts().into_values().eq([None; 3]));
    }
}
