//! The providers that the set-up page offers.

/// Starting values for a model's settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Preset {
    pub id: &'static str,
    pub label: &'static str,
    pub base_url: &'static str,
    pub model: &'static str,
    pub needs_key: bool,
    pub help: &'static str,
}

pub const PRESETS: &[Preset] = &[
    Preset {
        id: "openai",
        label: "OpenAI",
        base_url: "https://api.openai.com/v1",
        model: "gpt-5.5",
        needs_key: true,
        help: "Create a key at platform.openai.com/api-keys.",
    },
    Preset {
        id: "deepseek",
        label: "DeepSeek",
        base_url: "https://api.deepseek.com",
        model: "deepseek-flash",
        needs_key: true,
        help: "Create a key at platform.deepseek.com/api_keys.",
    },
    Preset {
        id: "openrouter",
        label: "OpenRouter",
        base_url: "https://openrouter.ai/api/v1",
        model: "openrouter/auto",
        needs_key: true,
        help: "Create a key at openrouter.ai/keys. Any model there that supports tools will do.",
    },
    Preset {
        id: "ollama",
        label: "Ollama",
        base_url: "http://localhost:11434/v1",
        model: "gpt-oss:20b",
        needs_key: false,
        help: "Pull a model that supports tools first, as in `ollama pull gpt-oss:20b`.",
    },
    Preset {
        id: "llama-cpp",
        label: "llama.cpp",
        base_url: "http://localhost:8080/v1",
        model: "default",
        needs_key: false,
        help: "Start `llama-server -m MODEL.gguf --jinja`. With one model loaded, any name selects it.",
    },
];
