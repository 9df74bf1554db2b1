#!/bin/bash
# Hashes every file that it is given. The request holds nothing else, so it is not read.
set -euo pipefail
shopt -s nullglob dotglob
cd "$BROCKET_INPUT_DIR"
names=(*)
if ((${#names[@]} == 0)); then
    echo '{"error": "It was given no file."}'
    exit
fi

entries=()
for name in "${names[@]}"; do
    line=$(sha256sum "./$name" | tee -a "$BROCKET_OUTPUT_DIR/SHA256SUMS")
    # sha256sum starts the line with a backslash when it has escaped the name.
    line=${line#\\}
    quoted=${name//\\/\\\\}
    quoted=${quoted//\"/\\\"}
    entries+=("{\"name\": \"${quoted//[[:cntrl:]]/ }\", \"bytes\": $(wc -c <"./$name"), \"sha256\": \"${line:0:64}\"}")
done
IFS=,
printf '{"result": {"files": [%s], "file": "%s/SHA256SUMS"}}\n' "${entries[*]}" "$BROCKET_OUTPUT_DIR"
