//! Skills in a run: what the model is told of them, their activation, and the limits that they set on tools.

pub(crate) mod activate;
pub(crate) mod limits;
pub(crate) mod listing;

use brocket_protocol::model::ModelConfig;
use brocket_protocol::skill::SkillOffer;

use crate::Run;

pub(crate) const ACTIVATE: &str = "activate_skill";
pub(crate) const FIND: &str = "find_skills";

/// A run that has no equipment fails where it first needs some.
pub(crate) fn catalogue(run: &Run) -> &[SkillOffer] {
    run.options.equipment.as_ref().map_or(&[], |equipment| &equipment.skills)
}

fn window(run: &Run) -> u32 {
    let configured = run.options.settings.as_ref().ok().and_then(|settings| settings.model.context_window);
    configured.unwrap_or(ModelConfig::DEFAULT_WINDOW)
}
