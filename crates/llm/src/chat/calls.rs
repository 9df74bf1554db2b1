//! Joins the pieces of tool calls. By the protocol `index` says which call a piece belongs to, but
//! servers omit it or always send 0, so ids and the shape of the arguments count too.

use brocket_protocol::message::{Delta, NativeCall};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::wire::CallPiece;
use crate::reply::{add_call, is_shallow, new_call_key};
use crate::{Error, Reply};

const MAX_CALLS: usize = 256;

#[derive(Default)]
pub struct Calls(Vec<Call>);

struct Call {
    index: Option<i64>,
    name: String,
    args: String,
    native: NativeCall,
    /// Whether its first delta, which carries the name, has gone out.
    announced: bool,
}

impl Calls {
    /// Returns how many bytes it kept. `whole` says that the piece is a complete call.
    pub fn push(&mut self, piece: CallPiece, whole: bool, emit: &mut dyn FnMut(Delta)) -> Result<usize, Error> {
        let id = piece.id.filter(|id| !id.is_empty());
        let function = piece.function.unwrap_or_default();
        let name = function.name.unwrap_or_default();
        let args = match function.arguments {
            Value::Null => String::new(),
            Value::String(text) => text,
            parsed => parsed.to_string(),
        };
        let extra = piece.extra_content.filter(is_shallow);
        if id.is_none() && name.is_empty() && args.is_empty() && extra.is_none() {
            return Ok(0);
        }
        let mut kept = args.len();
        let position = match self.continued(piece.index, id.as_deref(), &name, &args).filter(|_| !whole) {
            Some(position) => position,
            None => self.start(piece.index)?,
        };
        let call = &mut self.0[position];
        if call.native.id.is_none() {
            kept += id.as_ref().map_or(0, String::len);
            call.native.id = id;
        }
        if call.name.is_empty() || (call.name != name && call.args.is_empty()) {
            kept += name.len();
            call.name += &name;
        }
        if let Some(extra) = extra {
            kept += extra.to_string().len();
            call.native.fields.insert("extra_content".into(), extra);
        }
        call.args += &args;
        if !call.announced && !call.name.is_empty() {
            emit(call.announce(position));
        } else if call.announced && !args.is_empty() {
            emit(Delta::Call { index: position as u32, id: None, name: None, args });
        }
        Ok(kept)
    }

    pub fn finish(self, reply: &mut Reply, out_of_tokens: bool, emit: &mut dyn FnMut(Delta)) {
        let count = self.0.len();
        for (position, mut call) in self.0.into_iter().enumerate() {
            if !call.announced {
                emit(call.announce(position));
            }
            let cut = out_of_tokens && position + 1 == count;
            add_call(&mut reply.message, call.native.key.clone(), call.name, call.args, cut);
            if call.native.id.is_some() || !call.native.fields.is_empty() {
                reply.native.calls.push(call.native);
            }
        }
    }

    fn start(&mut self, index: Option<i64>) -> Result<usize, Error> {
        if self.0.len() == MAX_CALLS {
            return Err(Error::TooLarge { limit: MAX_CALLS, unit: "tool calls" });
        }
        let native = NativeCall { key: new_call_key(), ..NativeCall::default() };
        self.0.push(Call { index, name: String::new(), args: String::new(), native, announced: false });
        Ok(self.0.len() - 1)
    }

    /// The call that a piece carries on, if it does not start one.
    fn continued(&self, index: Option<i64>, id: Option<&str>, name: &str, args: &str) -> Option<usize> {
        let in_slot = |call: &Call| index.is_none() || call.index == index;
        let same_id = self.0.iter().rposition(|call| in_slot(call) && id.is_some() && call.native.id.as_deref() == id);
        let position = same_id.or_else(|| self.0.iter().rposition(in_slot))?;
        let call = &self.0[position];
        let named_twice = !name.is_empty() && !call.name.is_empty();
        let starts_another = match (id, call.native.id.as_deref()) {
            // A few servers make up a new id for each fragment of one call.
            (Some(new), Some(old)) if new != old => !name.is_empty() || call.is_complete(),
            (_, Some(_)) => named_twice && args.starts_with('{') && call.is_complete(),
            (_, None) => named_twice && (name != call.name || call.is_complete()),
        };
        (!starts_another).then_some(position)
    }
}

impl Call {
    fn is_complete(&self) -> bool {
        self.args.trim_end().ends_with('}') && serde_json::from_str::<IgnoredAny>(&self.args).is_ok()
    }

    fn announce(&mut self, position: usize) -> Delta {
        self.announced = true;
        let (id, name) = (Some(self.native.key.clone()), Some(self.name.clone()));
        Delta::Call { index: position as u32, id, name, args: self.args.clone() }
    }
}
