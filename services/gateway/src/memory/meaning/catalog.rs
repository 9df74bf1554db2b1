//! The models that run in the gateway, each at one commit. A change of one's files needs a new `name`, since that
//! tells its vectors from others.

use crate::local::HubFile;

pub(super) struct Listed {
    pub name: &'static str,
    publisher: &'static str,
    commit: &'static str,
    /// The longest text that it was trained on.
    pub most_tokens: usize,
    /// Each one's name, size and SHA-256.
    files: [(&'static str, u64, &'static str); 3],
}

pub(super) const ENGLISH: Listed = Listed {
    name: "all-MiniLM-L6-v2",
    publisher: "sentence-transformers",
    commit: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    most_tokens: 256,
    files: [
        ("model.safetensors", 90_868_376, "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"),
        ("tokenizer.json", 466_247, "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037"),
        ("config.json", 612, "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41"),
    ],
};

pub(super) const MULTILINGUAL: Listed = Listed {
    name: "paraphrase-multilingual-MiniLM-L12-v2",
    publisher: "sentence-transformers",
    commit: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    most_tokens: 128,
    files: [
        ("model.safetensors", 470_641_600, "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b"),
        ("tokenizer.json", 9_081_518, "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8"),
        ("config.json", 645, "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e"),
    ],
};

pub(super) const CROSS_ENCODER: Listed = Listed {
    name: "ms-marco-MiniLM-L6-v2",
    publisher: "cross-encoder",
    commit: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    most_tokens: 320,
    files: [
        ("model.safetensors", 90_870_598, "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae"),
        ("tokenizer.json", 711_396, "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66"),
        ("config.json", 794, "380e02c93f431831be65d99a4e7e5f67c133985bf2e77d9d4eba46847190bacc"),
    ],
};

impl Listed {
    pub fn files(&self) -> [HubFile; 3] {
        self.files.map(|(path, size, sha256)| HubFile {
            repo: format!("{}/{}", self.publisher, self.name),
            commit: self.commit.into(),
            path: path.into(),
            size,
            sha256: sha256.into(),
        })
    }
}
