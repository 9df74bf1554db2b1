//! A month of the ledger, as sums or as a spreadsheet.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use brocket_protocol::account::Account;
use brocket_protocol::id::UserId;
use brocket_protocol::ledger::{LedgerLine, Month, UsageReport, UsageSum, UserUsage};
use brocket_service::ApiError;

use super::Limits;
use crate::state::store_failure;

const COLUMNS: &str =
    "day,user,model,purpose,calls,input_tokens,output_tokens,cache_read_tokens,cost,currency,estimated";

impl Limits {
    /// One user's, or everybody's.
    pub async fn report(&self, user: Option<UserId>, month: Month) -> Result<UsageReport, ApiError> {
        let ((accounts, lines), table) = tokio::try_join!(self.read(user, month), self.table())?;
        let mut report = UsageReport {
            month,
            total: UsageSum::default(),
            by_day: month.days().map(|day| (day, UsageSum::default())).collect(),
            by_model: BTreeMap::new(),
            by_purpose: BTreeMap::new(),
            users: Vec::new(),
        };
        let mut by_user = HashMap::<UserId, UsageSum>::new();
        for LedgerLine { day, user, model, purpose, sum } in lines {
            report.total.add(&sum);
            report.by_day.entry(day).or_default().add(&sum);
            report.by_model.entry(model).or_default().add(&sum);
            report.by_purpose.entry(purpose).or_default().add(&sum);
            by_user.entry(user).or_default().add(&sum);
        }
        report.users.extend(accounts.into_iter().map(|Account { id, email, .. }| UserUsage {
            id,
            email,
            total: by_user.remove(&id).unwrap_or_default(),
            limits: table.of(id),
            own_limits: table.users.contains_key(&id),
        }));
        report.users.sort_by_key(|user| Reverse(user.total.tokens()));
        Ok(report)
    }

    pub async fn spreadsheet(&self, user: Option<UserId>, month: Month) -> Result<String, ApiError> {
        let (accounts, lines) = self.read(user, month).await?;
        let emails: HashMap<_, _> = accounts.iter().map(|account| (account.id, account.email.as_str())).collect();
        // Without the mark, Excel does not read it as UTF-8.
        let mut sheet = format!("\u{feff}{COLUMNS}\r\n");
        for LedgerLine { day, user, model, purpose, sum } in &lines {
            let cost = sum.cost.first_key_value();
            let cells = [
                day.clone(),
                emails.get(user).map_or_else(|| user.to_string(), |email| text_cell(email)),
                text_cell(model),
                serde_json::json!(purpose).as_str().unwrap_or_default().to_owned(),
                sum.calls.to_string(),
                sum.input_tokens.to_string(),
                sum.output_tokens.to_string(),
                sum.cache_read_tokens.to_string(),
                cost.map(|(_, amount)| amount.to_string()).unwrap_or_default(),
                cost.map(|(currency, _)| text_cell(currency)).unwrap_or_default(),
                sum.estimated.to_string(),
            ];
            sheet += &cells.join(",");
            sheet += "\r\n";
        }
        Ok(sheet)
    }

    async fn read(&self, user: Option<UserId>, month: Month) -> Result<(Vec<Account>, Vec<LedgerLine>), ApiError> {
        let mut accounts = self.store.users().await.map_err(store_failure)?;
        accounts.retain(|account| user.is_none_or(|user| user == account.id));
        Ok((accounts, self.ledger.lines(user, month).await?))
    }
}

/// A spreadsheet takes a cell that starts with one of these signs for a formula, quoted or not. Some split a line
/// at semicolons or tabs instead of commas, so a cell can start after those too.
fn text_cell(text: &str) -> String {
    let (mut cell, mut at_start) = (String::from('"'), true);
    for sign in text.chars() {
        if at_start && "=+-@＝＋－＠".contains(sign) {
            cell.push('\'');
        }
        cell.extend((sign == '"').then_some('"').into_iter().chain([sign]));
        at_start = ";\t\r\n".contains(sign) || (at_start && (sign.is_whitespace() || sign == '"'));
    }
    cell + "\""
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_stays_text() {
        for (text, cell) in [
            ("gpt-5", r#""gpt-5""#),
            ("ann+work@example.com", r#""ann+work@example.com""#),
            ("=SUM(A1)", r#""'=SUM(A1)""#),
            (" \t-2+3", "\" \t'-2+3\""),
            ("a;@b,\"c\"", r#""a;'@b,""c""""#),
            ("＝1", "\"'＝1\""),
        ] {
            assert_eq!(text_cell(text), cell);
        }
    }
}
