//! Keeps what was costly to make, for events that go back and forth between conditions.

/// How many times its budget a cache may grow, where values that it dropped are asked for again.
const GROWTH: u64 = 8;

/// Drops the value that was used longest ago, once all weigh more than the budget.
pub struct Recent<K, V> {
    /// With their weights. The last was used last.
    kept: Vec<(K, V, u64)>,
    dropped: Vec<K>,
    budget: u64,
    greatest_budget: u64,
}

impl<K: PartialEq, V> Recent<K, V> {
    pub fn new(budget: u64) -> Self {
        Self::growing(budget, budget.saturating_mul(GROWTH))
    }

    pub fn growing(budget: u64, greatest_budget: u64) -> Self {
        Self {
            kept: Vec::new(),
            dropped: Vec::new(),
            budget,
            greatest_budget,
        }
    }

    pub fn get(&mut self, key: &K) -> Option<&V> {
        let position = self.kept.iter().rposition(|(known, ..)| known == key)?;
        self.kept[position..].rotate_left(1);
        self.latest()
    }

    /// The value that was used last.
    pub fn latest(&self) -> Option<&V> {
        self.kept.last().map(|(_, value, _)| value)
    }

    pub fn insert(&mut self, key: K, value: V, weight: u64) -> &V {
        if self.dropped.contains(&key) {
            self.budget = self.greatest_budget;
        }
        let mut total = weight + self.kept.iter().map(|(.., weight)| weight).sum::<u64>();
        while total > self.budget && !self.kept.is_empty() {
            let (key, _, weight) = self.kept.remove(0);
            total -= weight;
            self.dropped.push(key);
        }
        self.dropped
            .drain(..self.dropped.len().saturating_sub(1024));
        &self.kept.push_mut((key, value, weight)).1
    }

    /// `make` gives the value and its weight.
    pub fn get_or_insert_with(&mut self, key: K, make: impl FnOnce() -> (V, u64)) -> &V {
        if self.get(&key).is_none() {
            let (value, weight) = make();
            self.insert(key, value, weight);
        }
        self.latest().expect("it was just used")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_in_order_keep_to_the_budget_and_keys_in_turn_are_made_at_most_twice() {
        let (mut recent, mut made) = (Recent::new(3), 0);
        for key in 0..100 {
            recent.get_or_insert_with(key, || (key, 1));
        }
        assert_eq!(recent.kept.len(), 3);
        for key in (200..220).cycle().take(1000) {
            let make = || {
                made += 1;
                (key, 1)
            };
            assert_eq!(*recent.get_or_insert_with(key, make), key);
        }
        assert!((20..=40).contains(&made), "{made}");
    }
}
