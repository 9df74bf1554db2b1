use brocket_protocol::journal::Event;
use brocket_protocol::skill::SkillOffer;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Call, Reach, Tool};
use crate::Run;
use crate::host::Halt;
use crate::skills::activate::{Activation, Asker, activate};
use crate::skills::{ACTIVATE, catalogue, listing};

#[derive(Deserialize)]
pub(super) struct ActivateSkill {
    name: String,
}

impl Tool for ActivateSkill {
    const NAME: &str = ACTIVATE;
    const DESCRIPTION: &str = "Loads a skill's instructions.";
    const REQUIRED: &[&str] = &["name"];
    const REACH: Reach = Reach::Conversation;

    fn properties() -> Value {
        json!({"name": {"type": "string"}})
    }

    fn is_offered(run: &Run) -> bool {
        !catalogue(run).is_empty()
    }

    async fn run(self, run: &Run, call: &Call) -> Result<Answer, Halt> {
        let Some(skill) = named(run, &self.name) else {
            return Ok(Answer::error(format!("No enabled skill has that name.\n{}", listing::found(run, &self.name))));
        };
        // Calls of one step run side by side, and each must reckon with those before it.
        let earlier = run.state().open_calls().valid.into_iter().take_while(|other| other.id != call.call.id);
        let earlier = earlier.filter(|other| other.name == ACTIVATE);
        let earlier: Vec<_> = earlier.filter_map(|other| named(run, other.args.get("name")?.as_str()?)).collect();
        Ok(match activate(run, skill, Asker::Model(&earlier)).await? {
            Ok(Activation { change, remarks }) => {
                let names: Vec<_> = change.activated.iter().map(|skill| skill.name.as_str()).collect();
                let done = format!("Activated: {}. Follow the instructions in the <skill> notes.", names.join(", "));
                let text = [done].into_iter().chain(remarks).collect::<Vec<_>>().join("\n");
                Answer { events: vec![Event::Skills(change)], ..Answer::success(text) }
            }
            Err(cause) => Answer::error(cause),
        })
    }
}

fn named<'a>(run: &'a Run, written: &str) -> Option<&'a SkillOffer> {
    let name = written.trim().trim_start_matches('/').replace([' ', '_'], "-");
    catalogue(run).iter().find(|skill| skill.name.eq_ignore_ascii_case(&name))
}
