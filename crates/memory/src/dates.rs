//! The time that a question names, in English, in Chinese or as ISO 8601. Days are those of UTC.

use std::ops::Range;
use std::sync::LazyLock;

use chrono::{Datelike, Days, Months, NaiveDate};
use regex::{Captures, Regex};

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
/// The more exact come first.
const FORMS: [&str; 6] = [
    r"(?P<year>[12][0-9]{3})-(?P<month>[01]?[0-9])-(?P<day>[0-3]?[0-9])",
    r"(?:(?P<year>[12][0-9]{3}) ?年 ?)?(?P<month>[01]?[0-9]) ?月(?: ?(?P<day>[0-3]?[0-9]) ?[日号])?",
    r"(?i-u)\b(?:(?P<lead>in|of|during|last|since|early|late|mid) |(?P<first>[0-3]?[0-9])(?:st|nd|rd|th)? (?:of )?)?(?P<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?(?: (?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?\b)?(?:,? ?(?P<year>[12][0-9]{3})\b)?",
    r"(?i-u)\b(?P<count>[0-9]{1,2}|a|two|three) (?P<unit>day|week|month|year)s? ago\b",
    r"(?P<word>(?i-u:\b(?:yesterday|last (?:week|month|year))\b)|昨天|前天|上周|上个月|去年)",
    r"(?-u:\b)(?P<year>(?:19|20)[0-9]{2})(?-u:\b)",
];
static PATTERNS: LazyLock<[Regex; 6]> =
    LazyLock::new(|| FORMS.map(|form| Regex::new(form).expect("the patterns are constants, and tested")));

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Period {
    first: NaiveDate,
    last: NaiveDate,
    /// No year was named.
    yearly: bool,
}

impl Period {
    /// The first that the text names, and where.
    pub fn find(text: &str, today: NaiveDate) -> Option<(Self, Range<usize>)> {
        let mut found = PATTERNS.iter().flat_map(|pattern| pattern.captures_iter(text));
        found.find_map(|parts| Some((Self::read(&parts, today)?, parts.get(0)?.range())))
    }

    fn read(parts: &Captures<'_>, today: NaiveDate) -> Option<Self> {
        let part = |name| parts.name(name).map(|part| part.as_str().to_ascii_lowercase());
        let number = |name| part(name)?.parse::<u32>().ok();
        if let Some(word) = part("word") {
            return match word.as_str() {
                "yesterday" | "昨天" => Self::before(today, 1, "day"),
                "前天" => Self::before(today, 2, "day"),
                "上周" => Self::before(today, 1, "week"),
                "上个月" => Self::before(today, 1, "month"),
                "去年" => Self::before(today, 1, "year"),
                last => Self::before(today, 1, last.strip_prefix("last ")?),
            };
        }
        if let Some(count) = part("count") {
            let spelt = ["a", "two", "three"].into_iter().zip(1..).find(|(word, _)| *word == count);
            return Self::before(today, spelt.map(|(_, count)| count).or(number("count"))?, &part("unit")?);
        }
        let (year, day) = (number("year"), number("first").or(number("day")));
        let month = match part("name") {
            // Alone, "May" and "Jan" are other words as often as not.
            Some(_) if year.is_none() && day.is_none() && part("lead").is_none() => return None,
            Some(name) => MONTHS.into_iter().zip(1..).find(|(start, _)| name.starts_with(start)).map(|(_, nth)| nth),
            None => number("month"),
        };
        // A leap year, so that every day of a month exists.
        Self::calendar(year.map_or(2000, u32::cast_signed), month, day).map(|it| Self { yearly: year.is_none(), ..it })
    }

    fn calendar(year: i32, month: Option<u32>, day: Option<u32>) -> Option<Self> {
        let first = NaiveDate::from_ymd_opt(year, month.unwrap_or(1), day.unwrap_or(1))?;
        let whole = || first.checked_add_months(Months::new(if month.is_some() { 1 } else { 12 }))?.pred_opt();
        Some(Self { first, last: if day.is_some() { first } else { whole()? }, yearly: false })
    }

    fn before(today: NaiveDate, count: u32, unit: &str) -> Option<Self> {
        let days = |back: u32, length: u64| {
            let first = today.checked_sub_days(Days::new(back.into()))?;
            Some(Self { first, last: first.checked_add_days(Days::new(length - 1))?, yearly: false })
        };
        match unit {
            "day" => days(count, 1),
            "week" => days(count * 7 + today.weekday().num_days_from_monday(), 7),
            "month" => today
                .checked_sub_months(Months::new(count))
                .and_then(|then| Self::calendar(then.year(), Some(then.month()), None)),
            _ => Self::calendar(today.year() - count.cast_signed(), None, None),
        }
    }

    /// 1 within the period. It fades more slowly after than before, since people tell of what has happened.
    pub fn nearness(&self, day: NaiveDate) -> f32 {
        let day = if self.yearly { day.with_year(2000).unwrap_or(day) } else { day };
        let (early, late) = ((self.first - day).num_days().max(0), (day - self.last).num_days().max(0));
        (-(early as f32) / 2.0 - late as f32 / 7.0).exp2()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_read_as_people_write_them() {
        let today = NaiveDate::from_ymd_opt(2026, 3, 4).unwrap();
        let read = |text| Period::find(text, today).map(|(it, _)| format!("{} {}", it.first, it.last));
        for text in ["on May 3, 2023?", "3rd of may 2023", "3 May, 2023", "2023-05-03", "在2023年5月3日"] {
            assert_eq!(read(text).as_deref(), Some("2023-05-03 2023-05-03"), "{text}");
        }
        for (text, days) in [
            ("May I ask what I did in February?", "2000-02-01 2000-02-29"),
            ("Sept. 2021", "2021-09-01 2021-09-30"),
            ("the budget of 2024", "2024-01-01 2024-12-31"),
            ("我们昨天聊了什么", "2026-03-03 2026-03-03"),
            ("Last week", "2026-02-23 2026-03-01"),
            ("three months ago", "2025-12-01 2025-12-31"),
        ] {
            assert_eq!(read(text).as_deref(), Some(days), "{text}");
        }
        for text in ["We may march", "Ask Jan", "port 20245", "13月"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
