"""What the survey knows about kinds of file."""

import re

ENDINGS = {
    "C": "c h",
    "C#": "cs",
    "C++": "cc cpp cxx hh hpp",
    "CSS": "css less scss",
    "Dart": "dart",
    "Elixir": "ex exs",
    "Go": "go",
    "Haskell": "hs",
    "HTML": "htm html",
    "Java": "java",
    "JavaScript": "cjs js jsx mjs",
    "Julia": "jl",
    "Kotlin": "kt kts",
    "Lua": "lua",
    "Perl": "pl pm",
    "PHP": "php",
    "PowerShell": "ps1",
    "Python": "py",
    "R": "r",
    "Ruby": "rb",
    "Rust": "rs",
    "Scala": "scala",
    "Shell": "bash sh zsh",
    "SQL": "sql",
    "Svelte": "svelte",
    "Swift": "swift",
    "Terraform": "tf",
    "TypeScript": "cts mts ts tsx",
    "Vue": "vue",
    "Zig": "zig",
}
LANGUAGES = {f".{ending}": language for language, endings in ENDINGS.items() for ending in endings.split()}

NOT_OURS = {".git", ".next", ".tox", ".venv", "__MACOSX", "__pycache__", "dist", "node_modules", "site-packages"}
NOT_OURS |= {"target", "third_party", "vendor", "venv"}
GENERATED = re.compile(r"(\.min\.(js|css)|\.pb\.go|_pb2\.py)$")
TEST = re.compile(r"(^|/)(tests?|spec|e2e|__tests__)/|(^|/)test_|[._](test|spec)\.|Tests?\.\w+$")
MANIFEST = re.compile(
    r"(^|/)((README|CONTRIBUTING|ARCHITECTURE|AGENTS)(\.\w+)?|Cargo\.toml|package\.json|pyproject\.toml|setup\.py"
    r"|requirements[\w-]*\.txt|go\.mod|pom\.xml|build\.gradle(\.kts)?|Gemfile|composer\.json|mix\.exs|[^/]+\.csproj"
    r"|CMakeLists\.txt|Makefile|Dockerfile|(docker-)?compose\.ya?ml|\.github/workflows/[^/]+|\.gitlab-ci\.yml)$"
)
ENTRY_POINT = re.compile(
    r"^(if __name__ == .__main__.|(pub )?(async )?(fn|func|fun|int) main\(|\w+ = (Flask|FastAPI)\()"
    r"|static (async )?\w+ [mM]ain\(|\b(app|server)\.listen\(|\bcreateRoot\(",
    re.MULTILINE,
)
