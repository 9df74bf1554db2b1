//! The syntax of what stands inside `${{ }}` and in conditions.

use serde_json::Value;

use crate::fault::suggest;

/// It bounds the depth of the tree too, and so that of every recursion over it.
const MAX_TERMS: usize = 64;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Expression {
    Literal(Value),
    Path(Path),
    Not(Box<Self>),
    Length(Box<Self>),
    Binary(Operator, Box<Self>, Box<Self>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    Otherwise,
}

/// From the loosest binding to the tightest.
const LEVELS: [&[(&str, Operator)]; 4] = [
    &[("or", Operator::Or), ("||", Operator::Or)],
    &[("and", Operator::And), ("&&", Operator::And)],
    &[
        ("==", Operator::Equal),
        ("!=", Operator::Unequal),
        ("<=", Operator::AtMost),
        (">=", Operator::AtLeast),
        ("<", Operator::Less),
        (">", Operator::Greater),
        ("in", Operator::In),
    ],
    &[("??", Operator::Otherwise)],
];
const COMPARISON: usize = 2;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Path {
    /// As it was written, for messages.
    pub text: String,
    pub root: Root,
    pub keys: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Root {
    Input(String),
    Output(String),
    Files(String),
    Uploads,
    Local(Local),
}

/// A name that has a value only in some of a step's fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Local {
    Item,
    Index,
    Round,
    Previous,
    Output,
    Check,
    Error,
}

const LOCALS: [(&str, Local); 7] = [
    ("item", Local::Item),
    ("index", Local::Index),
    ("round", Local::Round),
    ("previous", Local::Previous),
    ("output", Local::Output),
    ("check", Local::Check),
    ("error", Local::Error),
];

impl Expression {
    /// Reads one expression from the start of `text`, and gives what follows it.
    pub fn read(text: &str) -> Result<(Self, &str), String> {
        let mut parser = Parser { rest: text, terms: 0 };
        let expression = parser.level(0)?;
        Ok((expression, parser.rest.trim_start()))
    }

    pub fn each_path(&self, visit: &mut dyn FnMut(&Path)) {
        match self {
            Self::Literal(_) => {}
            Self::Path(path) => visit(path),
            Self::Not(inner) | Self::Length(inner) => inner.each_path(visit),
            Self::Binary(_, left, right) => {
                left.each_path(visit);
                right.each_path(visit);
            }
        }
    }
}

pub(crate) fn expected(what: &str, rest: &str) -> String {
    if rest.is_empty() { format!("expected {what} at the end") } else { format!("expected {what} before `{rest:.24}`") }
}

/// Outside ASCII it takes all but spaces, since combining accents and many scripts' marks are not alphanumeric.
fn is_in_name(character: char) -> bool {
    character.is_alphanumeric()
        || matches!(character, '_' | '-')
        || !(character.is_ascii() || character.is_whitespace())
}

struct Parser<'a> {
    rest: &'a str,
    terms: usize,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, token: &str) -> bool {
        let after = self.rest.trim_start().strip_prefix(token);
        let after = after.filter(|after| !(token.ends_with(is_in_name) && after.starts_with(is_in_name)));
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn need(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(expected(&format!("`{token}`"), self.rest.trim_start())) }
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|next| !belongs(next)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn count_term(&mut self) -> Result<(), String> {
        self.terms += 1;
        if self.terms > MAX_TERMS { Err(format!("an expression may have {MAX_TERMS} terms")) } else { Ok(()) }
    }

    fn level(&mut self, level: usize) -> Result<Expression, String> {
        let Some(operators) = LEVELS.get(level) else { return self.term() };
        if level == COMPARISON && (self.eat("not") || self.eat("!")) {
            self.count_term()?;
            return Ok(Expression::Not(self.level(level)?.into()));
        }
        let mut left = self.level(level + 1)?;
        while let Some((_, operator)) = operators.iter().find(|(token, _)| self.eat(token)) {
            left = Expression::Binary(*operator, left.into(), self.level(level + 1)?.into());
        }
        Ok(left)
    }

    fn term(&mut self) -> Result<Expression, String> {
        self.count_term()?;
        self.rest = self.rest.trim_start();
        if self.eat("(") {
            let inner = self.level(0)?;
            return self.need(")").map(|()| inner);
        }
        if self.eat("length") {
            return Ok(Expression::Length(self.term()?.into()));
        }
        let words =
            [("true", true.into()), ("false", false.into()), ("null", Value::Null), ("[]", Value::Array(vec![]))];
        if let Some((_, value)) = words.into_iter().find(|(word, _)| self.eat(word)) {
            return Ok(Expression::Literal(value));
        }
        if let Some(text) = self.quoted()? {
            return Ok(Expression::Literal(text.into()));
        }
        if self.rest.starts_with(|first: char| first.is_ascii_digit() || first == '-') {
            let digits = self.take_while(|next| is_in_name(next) || next == '.');
            let number = digits.parse().map_err(|_| format!("`{digits:.24}` is not a number"))?;
            return Ok(Expression::Literal(Value::Number(number)));
        }
        self.path().map(Expression::Path)
    }

    /// There are no escapes: a string that holds one kind of quote is written in the other.
    fn quoted(&mut self) -> Result<Option<&'a str>, String> {
        let Some(quote) = self.rest.chars().next().filter(|first| matches!(first, '\'' | '"')) else { return Ok(None) };
        let (text, rest) = self.rest[1..].split_once(quote).ok_or(format!("a string has no closing {quote}"))?;
        self.rest = rest;
        Ok(Some(text))
    }

    fn name(&mut self, what: &str) -> Result<&'a str, String> {
        Some(self.take_while(is_in_name)).filter(|name| !name.is_empty()).ok_or_else(|| expected(what, self.rest))
    }

    fn path(&mut self) -> Result<Path, String> {
        let start = self.rest;
        let mut names = vec![self.name("a value")?];
        loop {
            if self.eat(".") {
                names.push(self.name("a field's name")?);
            } else if self.eat("[") {
                names.push(match self.quoted()? {
                    Some(key) => key,
                    None => Some(self.take_while(|next| next.is_ascii_digit() || next == '-'))
                        .filter(|digits| digits.parse::<i64>().is_ok())
                        .ok_or("`[ ]` takes a number or a quoted name")?,
                });
                self.need("]")?;
            } else {
                break;
            }
        }
        let text = format!("{:.120}", &start[..start.len() - self.rest.len()]);
        let (root, taken) = match names[..] {
            ["inputs", name, ..] => (Root::Input(name.into()), 2),
            ["steps", id, "output", ..] => (Root::Output(id.into()), 3),
            ["steps", id, "files", ..] => (Root::Files(id.into()), 3),
            ["uploads", ..] => (Root::Uploads, 1),
            ["inputs"] => return Err("write `inputs.NAME`".into()),
            ["steps", ..] => return Err(format!("write `steps.ID.output` or `steps.ID.files`, not `{text}`")),
            _ => match LOCALS.iter().find(|(name, _)| *name == names[0]) {
                Some((_, local)) => (Root::Local(*local), 1),
                None => {
                    let known = ["inputs", "steps", "uploads"].into_iter().chain(LOCALS.map(|(name, _)| name));
                    return Err(format!("`{:.64}` means nothing here{}", names[0], suggest(names[0], known)));
                }
            },
        };
        Ok(Path { text, root, keys: names[taken..].iter().map(|&key| key.into()).collect() })
    }
}
