//! Lets the requests that arrive together with one credential share its lookup.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::OnceCell;

/// Holds only lookups that have not begun. So every answer is read after its request came, and a credential that was
/// revoked before that is refused.
pub(super) struct Lookups<T>(Mutex<HashMap<[u8; 32], Arc<OnceCell<T>>>>);

impl<T: Clone> Lookups<T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub async fn share(&self, key: [u8; 32], look_up: impl Future<Output = T>) -> T {
        let answer = self.0.lock().entry(key).or_default().clone();
        let first = || async {
            // Lets in the requests that are ready now.
            tokio::task::yield_now().await;
            // All of them, which also removes those whose clients have hung up.
            self.0.lock().clear();
            look_up.await
        };
        answer.get_or_init(first).await.clone()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use tokio::sync::Notify;

    use super::*;

    #[tokio::test]
    async fn a_lookup_is_shared_only_for_the_same_credential_and_until_it_begins() {
        let (lookups, count, begun, late_is_answered) = (Lookups::new(), Cell::new(0), Notify::new(), Notify::new());
        let next = async || count.replace(count.get() + 1);
        let slow = async {
            let number = next().await;
            begun.notify_one();
            late_is_answered.notified().await;
            number
        };
        let late = async {
            begun.notified().await;
            let number = lookups.share([1; 32], next()).await;
            late_is_answered.notify_one();
            number
        };
        let (first, second, other) =
            (lookups.share([1; 32], slow), lookups.share([1; 32], next()), lookups.share([2; 32], next()));
        assert_eq!(tokio::join!(biased; first, second, other, late), (0, 0, 1, 2));
    }
}
