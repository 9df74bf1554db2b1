//! A workflow's declared inputs, and their values in one run.

use serde_json::{Map, Value};

use crate::definition::{Input, InputKind};
use crate::fault::{Faults, kind_of, suggest};
use crate::limits::{Allowance, MAX_VALUE_BYTES};
use crate::scope::is_same;
use crate::workflow::Workflow;

/// A workflow with the inputs and uploads of one run.
#[derive(Debug, Clone)]
pub struct Bound {
    pub(crate) workflow: Workflow,
    pub(crate) inputs: Map<String, Value>,
    pub(crate) uploads: Vec<String>,
}

impl Bound {
    pub fn workflow(&self) -> &Workflow {
        &self.workflow
    }

    /// With the defaults, and with files as paths.
    pub fn inputs(&self) -> &Map<String, Value> {
        &self.inputs
    }
}

impl Workflow {
    /// `uploads` are sandbox paths. A file input names one by its path or its file name. If only one file input is
    /// left out, it takes the uploads that no other names.
    pub fn bind(&self, mut given: Map<String, Value>, uploads: Vec<String>) -> Result<Bound, Faults> {
        let mut faults = Faults::default();
        let names = || self.inputs().iter().map(|(name, _)| name.as_str());
        let mut left = Allowance(MAX_VALUE_BYTES);
        for (name, value) in &given {
            if faults.is_full() {
                break;
            } else if !names().any(|declared| declared == name) {
                faults.add(&place_of(name), "", format!("the workflow has no such input{}", suggest(name, names())));
            } else if let Err(excess) = left.weigh(value, 0) {
                return Err(Faults::one(format!("{} {}", place_of(name), excess.describe(MAX_VALUE_BYTES))));
            }
        }
        given.retain(|_, value| !value.is_null());
        self.give_spare_uploads(&mut given, &uploads);

        let mut inputs = Map::new();
        for (name, input) in self.inputs() {
            let value = match given.remove(name).or_else(|| input.default.clone()) {
                Some(value) => input.accept(value, &uploads),
                None if !input.is_required() => Ok(Value::Null),
                None if input.kind.is_upload() => Err("it is required: upload a file, and give its name".into()),
                None => Err("it is required".into()),
            };
            match value {
                Ok(value) => drop(inputs.insert(name.clone(), value)),
                Err(cause) => faults.add(&place_of(name), "", cause),
            }
        }
        faults.or(Bound { workflow: self.clone(), inputs, uploads })
    }

    fn give_spare_uploads(&self, given: &mut Map<String, Value>, uploads: &[String]) {
        let of_files = self.inputs().iter().filter(|(_, input)| input.kind.is_upload());
        let (named, open): (Vec<_>, Vec<_>) = of_files.partition(|(name, _)| given.contains_key(name));
        let open: Vec<_> = open.into_iter().filter(|(_, input)| input.is_required()).collect();
        let [(name, input)] = open[..] else { return };
        let named = named.iter().flat_map(|(name, _)| as_list(&given[name]));
        let taken: Vec<_> = named.filter_map(|file| find_upload(file.as_str()?, uploads)).collect();
        let spare: Vec<_> = uploads.iter().filter(|upload| !taken.contains(upload)).cloned().collect();
        match (input.kind, &spare[..]) {
            (InputKind::File, [only]) => given.insert(name.clone(), only.as_str().into()),
            (InputKind::Files, [_, ..]) => given.insert(name.clone(), spare.into()),
            _ => None,
        };
    }
}

fn place_of(name: &str) -> String {
    format!("input `{name:.64}`")
}

fn as_list(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(crate) fn find_upload<'a>(name: &str, uploads: &'a [String]) -> Option<&'a String> {
    uploads.iter().find(|path| *path == name || file_name(path) == name)
}

pub(crate) fn read(name: &str, declared: &Value, faults: &mut Faults) -> Option<(String, Input)> {
    let place = place_of(name);
    let input: Input = faults.read(&place, declared)?;
    if name.is_empty() || name.len() > 64 || name.contains(|next: char| next == '=' || next.is_control()) {
        faults.add(&place, "", "its name must have 1 to 64 characters on one line, and no `=`");
    }
    if input.kind.is_upload() && (input.default.is_some() || !input.choices.is_empty()) {
        faults.add(&place, "", "a file has no `default` or `choices`");
        return None;
    }
    let values = input.default.iter().map(|value| ("default", value));
    for (field, value) in values.chain(input.choices.iter().take(MOST_CHOICES).map(|value| ("choices", value))) {
        if let Err(cause) = input.accept(value.clone(), &[]) {
            faults.add(&place, field, cause);
        }
    }
    if input.choices.len() > MOST_CHOICES {
        faults.add(&place, "choices", format!("there may be {MOST_CHOICES}"));
    }
    Some((name.to_owned(), input))
}

const MOST_CHOICES: usize = 300;

impl InputKind {
    pub fn is_upload(self) -> bool {
        matches!(self, Self::File | Self::Files)
    }
}

impl Input {
    fn accept(&self, value: Value, uploads: &[String]) -> Result<Value, String> {
        let path_of = |file: &Value| {
            let name = file.as_str().ok_or_else(|| format!("it must be an upload's name, not {}", kind_of(file)))?;
            let known = || suggest(name, uploads.iter().map(|path| file_name(path)));
            let path =
                find_upload(name, uploads).ok_or_else(|| format!("no file `{name:.100}` was uploaded{}", known()));
            path.map(|path| Value::from(path.as_str()))
        };
        let (fits, wanted) = match self.kind {
            InputKind::File => return path_of(&value),
            InputKind::Files => return as_list(&value).iter().map(path_of).collect(),
            InputKind::String => (value.is_string(), "a string"),
            InputKind::Number => (value.is_number(), "a number"),
            InputKind::Integer => (value.is_i64() || value.is_u64(), "a whole number"),
            InputKind::Boolean => (value.is_boolean(), "true or false"),
            InputKind::Array => (value.is_array(), "a list"),
            InputKind::Object => (value.is_object(), "an object"),
        };
        if !fits {
            Err(format!("it must be {wanted}, not {:.60}", value.to_string()))
        } else if self.choices.is_empty() || self.choices.iter().any(|choice| is_same(choice, &value)) {
            Ok(value)
        } else {
            Err(format!("it must be one of {:.300}", Value::from(self.choices.clone()).to_string()))
        }
    }
}
