//! The first few of many, without keeping them all.

use std::cmp::Ordering;

pub(super) struct Best<T, F> {
    kept: Vec<T>,
    limit: usize,
    order: F,
    /// `limit` others come no later than this one, so none after it can be among the first.
    bar: Option<T>,
}

impl<T: Copy, F: Fn(&T, &T) -> Ordering> Best<T, F> {
    pub fn new(limit: usize, order: F) -> Self {
        Self { kept: Vec::new(), limit, order, bar: None }
    }

    pub fn offer(&mut self, item: T) {
        if self.bar.is_some_and(|bar| (self.order)(&item, &bar).is_ge()) {
            return;
        }
        self.kept.push(item);
        if self.kept.len() / 2 > self.limit {
            self.bar = Some(*self.kept.select_nth_unstable_by(self.limit, &self.order).1);
            self.kept.truncate(self.limit);
        }
    }

    pub fn in_order(mut self) -> Vec<T> {
        self.kept.sort_unstable_by(&self.order);
        self.kept.truncate(self.limit);
        self.kept
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn it_gives_what_sorting_them_all_would(mut items in prop::collection::vec(0..50u8, 0..200), limit in 0..20usize) {
            let mut best = Best::new(limit, u8::cmp);
            items.iter().for_each(|item| best.offer(*item));
            items.sort_unstable();
            items.truncate(limit);
            prop_assert_eq!(best.in_order(), items);
        }
    }
}
